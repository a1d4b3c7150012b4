"""The manual's manifests, patches, links and commands are real."""

import json
import re
import time
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt

from hack import reference
from tidewheel.api import kinds
from tidewheel.api.documents import documents
from tidewheel.api.labels import API_VERSION
from tidewheel.api.reasons import KEEPS_FAILING, NEEDS_A_PERSON, Reason
from tidewheel.authoring.files import Files
from tidewheel.authoring.validation import validate
from tidewheel.cli.main import app
from tidewheel.operations.object_fields import OVERDUE
from tidewheel.operations.warnings import WARNINGS

ROOT = Path(__file__).resolve().parents[2]
README = ROOT / "README.md"
MANUAL = sorted((ROOT / "docs").rglob("*.md"))
each_page = pytest.mark.parametrize("page", [README, *MANUAL], ids=lambda page: str(page.relative_to(ROOT)))

MINIMAL = {
    kinds.JOB: {"container": {"image": "busybox"}},
    kinds.INSTANCE: {"job": "example"},
    kinds.TASK_GROUP: {"limit": 1},
    kinds.CALENDAR: {},
    kinds.BACKFILL: {"jobs": ["example"], "ranges": [{"from": "2026-01-01", "to": "2026-01-01"}]},
}
PATCH = re.compile(r"kubectl (?:-n \S+ )?patch (\w+)[ /].* -p '(\{.*\})'")
COMMAND = re.compile(r"(?:^|[|;&($]|\bkubectl|\buv run)\s*(?:\S*bin/)?tidewheel((?: +[^\s|;&#<>)]+)+)", re.MULTILINE)


def tokens(text):
    for token in MarkdownIt().enable("table").parse(text):
        yield token
        yield from token.children or ()


def code(text):
    return [
        token.content.replace("\\\n", " ")
        for token in tokens(text)
        if token.type == "code_inline" or (token.type == "fence" and token.info in ("", "sh", "console", "text"))
    ]


def whole_object(fragment):
    """A fragment is a spec, with or without `spec:` above it, of the kind that knows most of its fields."""
    spec = fragment.get("spec", fragment)
    kind = max(MINIMAL, key=lambda kind: len(spec.keys() & {field.alias for field in kind.spec.model_fields.values()}))
    minimal = MINIMAL[kind]
    upstreams = set(re.findall(r"upstream\['(.+?)'\]", json.dumps(spec)))
    if upstreams or "dependencies" in spec:
        minimal = minimal | {"schedule": {"daily": {}}, "dependencies": [{"job": name} for name in upstreams]}
    metadata = {"name": "example"} | (fragment.get("metadata", {}) if "spec" in fragment else {})
    return {"apiVersion": API_VERSION, "kind": kind.name, "metadata": metadata, "spec": minimal | spec}


def is_chart_values(fragment):
    (values,) = documents((ROOT / "charts/tidewheel/values.yaml").read_text("utf-8"))
    return fragment.keys() <= values.value.keys()


def manifest_problems(text, folder):
    problems, path = [], folder / "block.json"
    for block in (token for token in tokens(text) if token.type == "fence" and token.info in ("yaml", "yml")):
        found = list(documents(block.content))
        messages = [document.error for document in found if document.error]
        values = [document.value for document in found if document.value and not is_chart_values(document.value)]
        if objects := [value if "kind" in value else whole_object(value) for value in values]:
            path.write_text("\n".join(map(json.dumps, objects)))
            report = validate(Files.read([str(path)], None), time.time(), allow_missing=True)
            messages += [problem.message for problem in report.problems]
        problems += [f"line {block.map[0] + 1}: {message}" for message in messages]
    return problems


def patch_problems(text):
    problems = []
    for name, patch in PATCH.findall("\n".join(code(text))):
        for kind in (kind for kind in kinds.KINDS if name in kind.short_names):
            try:
                fields = {name: value for name, value in json.loads(patch).get("spec", {}).items() if value is not None}
                kind.spec.model_validate(MINIMAL[kind] | fields)
            except ValueError as error:
                problems.append(f"{patch}: {error}")
    return problems


def links(text):
    found = [token.attrs.get("href") or token.attrs.get("src") for token in tokens(text)]
    return [link for link in map(urlsplit, filter(None, found)) if not link.scheme]


@cache
def anchors(page):
    parsed = MarkdownIt().parse(page.read_text("utf-8"))
    headings = [parsed[index + 1].content for index, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def link_problems(text, page):
    problems = []
    for link in links(text):
        target = page.parent / unquote(link.path) if link.path else page
        if not target.exists() or (link.fragment and target.suffix == ".md" and link.fragment not in anchors(target)):
            problems.append(link.geturl())
    return problems


@cache
def flags():
    commands = {"": typer.main.get_command(app), **reference.commands()}
    return {
        words: {"-h", "--help", *(flag for each in command.params for flag in (*each.opts, *each.secondary_opts))}
        for words, command in commands.items()
    }


def command_problems(text):
    problems = []
    for line in (line for block in code(text) for line in COMMAND.findall(block)):
        words = re.sub(r"""(['"]).*?\1""", "TEXT", line).split()
        verb = "" if words[0].startswith("-") else words[0]
        if words[1:] and any(known.startswith(f"{verb} ") for known in flags()) and not words[1].startswith("-"):
            verb = " ".join(words[:2])
        if verb in flags():
            shown = [word.partition("=")[0] for word in words if re.match(r"--?[A-Za-z]", word)]
            problems += [f"tidewheel {verb} has no {flag}" for flag in shown if flag not in flags()[verb]]
        elif verb != "VERB":
            problems.append(f"there is no tidewheel {verb}")
    return problems


@each_page
def test_manifests_and_patches_are_valid(page, tmp_path):
    text = page.read_text("utf-8")
    assert manifest_problems(text, tmp_path) + patch_problems(text) == []


@each_page
def test_links_resolve(page):
    assert link_problems(page.read_text("utf-8"), page) == []


@each_page
def test_commands_exist(page):
    assert command_problems(page.read_text("utf-8")) == []


def test_the_readme_has_every_page_in_its_table():
    rows = [line for line in README.read_text("utf-8").splitlines() if line.startswith("|")]
    listed = {ROOT / link.path for link in links("\n\n".join(rows))}
    assert [str(page.relative_to(ROOT)) for page in MANUAL if page not in listed] == []


def test_every_reason_is_in_the_reference():
    told = "".join((reference.FOLDER / f"{kind.name.lower()}.md").read_text("utf-8") for kind in kinds.KINDS)
    # A missing Job has no status: its instances show JobNotReady.
    assert set(Reason) - set(re.findall(r"`(\w+)", told)) - {Reason.NOT_FOUND} == set()


# All is well, it passes by itself, or it only records what someone asked for. Any other reason needs a person.
NEEDS_NOBODY = """
    Running Retrying Rerun Completed FailureIgnored Forced Canceled Revived When SkipNodes Mode EarlierNode RunEnded
    Met NotChecked Confirmed NotRequired OnTime Scheduled Manual Ended Connected Connecting Valid Planning NothingToRun
    NotFound WorkDone
"""


def test_every_reason_that_needs_a_person_has_a_remedy_in_troubleshooting():
    lines = (ROOT / "docs/operations/troubleshooting.md").read_text("utf-8").splitlines()
    rows = [line.strip("|").split("|") for line in lines if line.startswith("| ")]
    remedied = {reason for first, *_, remedy in rows if remedy.strip() for reason in re.findall(r"`(\w+)`", first)}
    harmless = set(map(Reason, NEEDS_NOBODY.split()))
    assert not harmless & (NEEDS_A_PERSON | KEEPS_FAILING)
    assert {*Reason, *WARNINGS, OVERDUE} - harmless - remedied == set()


@pytest.mark.parametrize(
    ("block", "cause"),
    [
        ("apiVersion: tidewheel.dev/v1alpha1\nkind: TaskGroup\nmetadata: {name: a}\nspec: {limit: -1}", "limit"),
        ("spec: {schedule: {cron: '0 0 30 2 *'}}", "cron"),
        ("parameters: {DAY: '{{ dataDay }}'}", "dataDay"),
        ("container: {image: busybox, comand: [date]}", "comand"),
        ("holidays: ['2027-02-30']", "2027-02-30"),
        ("shedule: {daily: {}}", "shedule"),
        ("schedule: {daily", "line 1"),
    ],
)
def test_a_wrong_manifest_is_found(block, cause, tmp_path):
    assert cause in "".join(manifest_problems(f"```yaml\n{block}\n```", tmp_path))


def test_a_wrong_patch_link_or_command_is_found():
    assert patch_problems("""`kubectl patch ji a --type merge -p '{"spec":{"confirm":true}}'`""")
    text = "[a](docs/gone.md) [b](docs/concepts.md#gone) [c](docs/concepts.md#gates) ![d](gone.png)"
    assert link_problems(text, README) == ["docs/gone.md", "docs/concepts.md#gone", "gone.png"]
    text = "`tidewheel redo`\n```sh\ncat a | tidewheel plan a \\\n  --form x\ntidewheel calendar import a --nam=b\n```"
    assert command_problems(text) == [
        "there is no tidewheel redo",
        "tidewheel plan has no --form",
        "tidewheel calendar import has no --nam",
    ]


def test_the_field_tables_and_verbs_come_from_the_code():
    pages = reference.pages()
    assert "| `schedule.monthly.nthWorkdays` | list (≤ 62) of -31 to 31 | Working days" in pages["job.md"]
    assert "| `nodes[].retry` | as `retry` |" in pages["job.md"]
    assert "| `limit` | 0 to 100,000; required |" in pages["taskgroup.md"]
    assert "| `nodes.NAME.retryAt` | text |" in pages["jobinstance.md"]
    assert "Usage: tidewheel calendar import" in pages["cli.md"]
