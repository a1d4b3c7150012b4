import pytest

from tests.unit.cli.running import job, tidewheel
from tidewheel.api.documents import documents, dump_yaml

HAND_WRITTEN = """\
# 销售: keep this
apiVersion: tidewheel.dev/v1alpha1
kind: Job
metadata: {name: a, labels: {team: sales}}
spec:
    schedule: {daily: {at: 22:45}}   # late
    timeout:   '1h'  # enough
    container:
        image: busybox

--- # not chosen
apiVersion: tidewheel.dev/v1alpha1
kind: Job
metadata: {name: b}
spec: {timeout: 1h, container: {image: busybox}}
"""
CHANGED = HAND_WRITTEN.replace("'1h'", "'2h'").replace("busybox\n\n", "busybox\n    owner: 数据\n\n")
CHANGE = ("-l", "team=sales", "--timeout", "2h", "--owner", "数据")


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "jobs.yaml"
    path.write_text(HAND_WRITTEN, encoding="utf-8")
    return path


def configured(path, spec, *words):
    """The fields of the spec that differ afterwards."""
    before = job("a", **spec)
    path.write_text(dump_yaml([before]))
    done = tidewheel("configure", "a", "-f", path, "--yes", *words)
    assert done.status == 0, done.err
    [after] = (document.value["spec"] for document in documents(path.read_text()))
    return {name: after.get(name) for name in {*after, *before["spec"]} if after.get(name) != before["spec"].get(name)}


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_all_else_in_the_file_stays(file, encoding, newline):
    file.write_text(HAND_WRITTEN, encoding=encoding, newline=newline)
    file.chmod(0o640)
    link = file.with_name("link.yaml")
    link.symlink_to(file)

    done = tidewheel("configure", "-f", link, *CHANGE, "--yes")

    assert file.read_bytes() == CHANGED.replace("\n", newline).encode(encoding)
    assert (file.stat().st_mode & 0o777, link.is_symlink()) == (0o640, True)
    assert "-    timeout:   '1h'  # enough\n+    timeout:   '2h'  # enough\n" in done.out
    assert "nothing to change" in tidewheel("configure", "-f", file, *CHANGE).err


@pytest.mark.parametrize(
    ("words", "answer", "status", "text"),
    [
        ([], None, 1, HAND_WRITTEN),
        (["--dry-run", "--yes"], None, 0, HAND_WRITTEN),
        ([], "n\n", 1, HAND_WRITTEN),
        ([], "y\n", 0, CHANGED),
    ],
)
def test_the_diff_comes_first(file, words, answer, status, text):
    done = tidewheel("configure", "-f", file, *CHANGE, *words, stdin=answer or "", terminal=bool(answer))
    assert "+    owner: 数据" in done.out
    assert (done.status, file.read_text(encoding="utf-8")) == (status, text)


@pytest.mark.parametrize(
    ("words", "changed"),
    [
        ("--timeout 2h", {"timeout": "2h"}),
        ("--start-timeout 1m", {"startTimeout": "1m"}),
        ("--run-timeout 2h", {"runTimeout": "2h"}),
        ("--retries 0", {"retry": {"limit": 0}}),
        (
            "--retries 3 --retry-interval 5m --retry-on-timeout",
            {"retry": {"limit": 3, "interval": "5m", "onTimeout": True}},
        ),
        ("--retry-interval 5m", {}),
        ("--on-failure Pause", {"onFailure": "Pause"}),
        ("--on-upstream-failure Cancel", {"dependencies": [{"job": "b", "onFailure": "Cancel"}]}),
        ("--service-account etl", {"template": {"spec": {"serviceAccountName": "etl"}}}),
        ("--owner yes", {"owner": "yes"}),
        ("--description a:#{b}", {"description": "a:#{b}"}),
        ("--concurrency 4", {"concurrency": 4}),
        ("--expire-after Never", {"expireAfter": "Never"}),
        ("--deadline 3h", {"deadline": "3h"}),
        ("--task-group g", {"taskGroup": "g"}),
        ("--priority 0", {"priority": 0}),
        ("--unset priority", {"priority": None}),
    ],
)
def test_each_setting(file, words, changed):
    before = job("a", "b", priority=5)
    file.write_text(dump_yaml([before]))
    assert tidewheel("configure", "--all", "-f", file, "--yes", *words.split()).status == 0
    expected = {name: value for name, value in (before["spec"] | changed).items() if value is not None}
    assert next(documents(file.read_text())).value["spec"] == expected


def test_a_node_with_its_own_setting_is_changed_too(file):
    nodes = [{"name": "x", "timeout": "1m", "retry": {"limit": 2, "onTimeout": True}, "template": {}}, {"name": "y"}]
    template = {"spec": {"serviceAccountName": "etl"}}
    words = ("--timeout", "2h", "--no-retry-on-timeout", "--service-account", "etl")
    assert configured(file, {"nodes": nodes}, *words) == {
        "timeout": "2h",
        "template": template,
        "nodes": [
            {"name": "x", "timeout": "2h", "retry": {"limit": 2, "onTimeout": False}, "template": template},
            {"name": "y"},
        ],
    }


def test_task_groups_trade_places(file):
    def spec(one, other):
        return {"taskGroup": one, "nodes": [{"name": "x", "taskGroup": other}, {"name": "y", "taskGroup": "c"}]}

    assert configured(file, spec("a", "b"), "--swap-task-group", "a=b", "--swap-task-group", "b=a") == spec("b", "a")


def test_only_whole_values_are_swapped(file):
    def spec(queue, other):
        env = [{"name": "QUEUE", "value": queue}, {"name": "OTHER", "value": other}, {"name": "X", "value": "small-2"}]
        return {
            "parameters": {"QUEUE": queue, "OTHER": other},
            "container": {"image": "small", "env": env},
            "nodes": [{"name": "x", "template": {"spec": {"initContainers": [{"name": "i", "env": env}]}}}],
        }

    swap = ("--swap-value", "small=1")
    assert configured(file, spec("small", "small"), *swap) == spec("1", "1")
    assert configured(file, spec("small", "small"), *swap, "--variable", "QUEUE") == spec("1", "small")


def test_a_missing_task_group_is_remarked(file):
    assert "found no TaskGroup default/g" in tidewheel("configure", "a", "-f", file, "--task-group", "g").err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("--owner x", 2, "--all"),
        ("a --all --owner x", 2, "--all"),
        ("--all", 2, "give a setting"),
        ("--all --unset schedule", 2, "choose from"),
        ("--all --unset owner --owner x", 2, "also being set"),
        ("--all --swap-value small", 2, "OLD=NEW"),
        ("--all --owner x --variable Q", 2, "needs --swap-value"),
        ("--all --timeout soon", 1, "timeout: must be a duration"),
        ("a c --owner x", 1, "there is no Job c"),
        ("-l team=none --owner x", 1, "no Job matches team=none"),
    ],
)
def test_bad_input_changes_nothing(file, words, status, message):
    done = tidewheel("configure", "-f", file, "--yes", *words.split())
    assert (done.status, message in done.err) == (status, True), done.err
    assert file.read_text(encoding="utf-8") == HAND_WRITTEN


def test_a_broken_document_is_told_and_kept(file):
    broken = "---\nkind: [\n"
    file.write_text(HAND_WRITTEN + broken, encoding="utf-8")
    done = tidewheel("configure", "-f", file, *CHANGE, "--yes")
    assert (done.status, "not valid YAML" in done.err) == (1, True)
    assert file.read_text(encoding="utf-8") == CHANGED + broken


def test_standard_input_cannot_be_changed():
    assert "in place" in tidewheel("configure", "-f", "-", *CHANGE, "--yes", stdin=HAND_WRITTEN).err


def test_a_file_that_is_edited_while_asking_is_left_alone(file, monkeypatch):
    monkeypatch.setattr("typer.confirm", lambda *_, **__: file.write_text("# newer"))
    done = tidewheel("configure", "-f", file, *CHANGE, terminal=True)
    assert (done.status, file.read_text(), "edited since the diff" in done.err) == (1, "# newer", True)


def test_the_diff_has_the_line_numbers_of_the_file(file):
    lines = tidewheel("configure", "-f", file, "--all", "--owner", "x", "--dry-run").out.splitlines()
    assert lines[:2] == [f"--- {file}", f"+++ {file}"]
    assert [line for line in lines if line.startswith("@@")] == ["@@ -7,5 +7,6 @@", "@@ -12,4 +13,4 @@"]
