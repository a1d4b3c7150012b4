"""The output of `tidewheel status` and `tidewheel why`."""

import asyncio
from collections.abc import Sequence

from tidewheel.api.base import Json
from tidewheel.api.instance import Phase
from tidewheel.cli.oncall.session import Session
from tidewheel.cli.options import Format
from tidewheel.cli.output import print_data, print_stderr, print_table, printable
from tidewheel.operations.attention import attention
from tidewheel.operations.blockers import explain
from tidewheel.operations.chain import Explanation
from tidewheel.operations.cluster import require
from tidewheel.operations.logs import failure_log
from tidewheel.operations.snapshot import Snapshot
from tidewheel.operations.unstored import unstored_warnings
from tidewheel.operations.untimed_edits import read_after_untimed_edits
from tidewheel.operations.warnings import read_warnings, with_warnings
from tidewheel.periods.record import Outcome
from tidewheel.ports.requests import INSTANCES, OUR_RESOURCES

_WORDING = {"NotReady": "not ready", "Unconfirmed": "awaiting confirmation", "DaysMissing": "with days missing"}
_MAX_INDENT = 8


async def status(session: Session, selector: str | None, output: Format | None) -> None:
    connection = session.flags.as_arguments
    snapshot, now = await read_after_untimed_edits(session.cluster, session.namespace)
    found = await attention(snapshot, session.namespace, selector, connection, now)
    of_operator, unstored = await asyncio.gather(
        read_warnings(snapshot, selector, now, connection), unstored_warnings(session.cluster, session.namespace)
    )
    found = with_warnings(found, of_operator + unstored)
    if output:
        print_data(found, output)
        return
    items = found["items"]
    if items:
        first, last = ["namespace"] * (not session.namespace), ["owner"] * any(item["owner"] for item in items)
        columns = [*first, "problem", "name", *last, "message"]
        rows = [await _cells(session, snapshot, item) for item in items]
        print_table(columns, ([row[column] for column in columns] for row in rows))
        print()
    if found["warnings"]:
        _print_warnings(found["warnings"])
        print()
    counts = [f"{count:,} {_WORDING.get(name, name.lower())}" for name, count in found["counts"].items() if count]
    others = ", ".join(f"{found[name]:,} {name}" for name in ("running", "waiting"))
    jobs = f"{found['jobs']:,} Job{'s' * (found['jobs'] != 1)}"
    jobs += f" ({found['suspended']:,} suspended)" if found["suspended"] else ""
    verdict = "Nothing needs attention" if found["allClear"] else ", ".join(counts) or "Cannot say that all is well"
    print(f"{verdict}. {jobs}; {others}.")
    for item in items:
        # `why` gives the commands for one failure, and none for a whole range.
        if item.get("remedies") and (item["count"] > 1 or item["problem"] != "Failed"):
            print("\n" + printable(f"{_named(session, item)}{_others(item)} ({item['problem']})"), end="")
            _print_remedies(item["remedies"])
    if any(item["kind"] == "JobInstance" for item in items):
        print_stderr("For a cause and the command that clears it: tidewheel why NAME")


def _print_warnings(warnings: Sequence[Json]) -> None:
    for warning in warnings:
        print(printable(warning["message"]) + (f"\n  {printable(warning['command'])}" if warning["command"] else ""))


async def _cells(session: Session, snapshot: Snapshot, item: Json) -> Json:
    message = item["message"]
    if (root := item["root"]) and not await _is_direct_blocker(snapshot, item, root):
        message += f"; at the root, {_named(session, root)} is {root['phase']}"
    problem = item["problem"] + (",Late" if item["late"] and item["problem"] != "Late" else "")
    name = item["name"] + _others(item) if item["kind"] in ("Job", "JobInstance") else f"{item['kind']} {item['name']}"
    return {**item, "name": name, "problem": problem, "message": message}


def _others(item: Json) -> str:
    return f" and {item['count'] - 1:,} more" if item.get("count", 1) > 1 else ""


async def _is_direct_blocker(snapshot: Snapshot, item: Json, root: Json) -> bool:
    """The operator's message names the direct blocker, unless that is a connection's Secret."""
    instance = await require(snapshot, INSTANCES, (item["namespace"], item["name"]))
    blocker = instance["status"]["blockedBy"]
    return root["kind"] != "Secret" and all(blocker[part] == root[part] for part in ("kind", "namespace", "name"))


def _named(session: Session, shown: Json) -> str:
    kind = "" if shown["kind"] == "JobInstance" else f"{shown['kind']} "
    return kind + session.display_name((shown["namespace"], shown["name"]))


async def why(session: Session, name: str, output: Format | None) -> None:
    now = await session.cluster.now()
    explained = await explain(session.cluster, session.key(name))
    is_done = explained.root.row["phase"] in (Phase.SUCCEEDED, Outcome.DRY_RUN) and not explained.root.needs_a_person
    explanation = explained.as_json(session.flags.as_arguments)
    explanation["warnings"] = [] if is_done else await _warnings_of_chain(session, explained, now)
    if explained.root.instance and (log := await failure_log(session.cluster, explained.root.instance)):
        explanation["log"] = log
    if output:
        print_data(explanation, output)
        return
    for depth, shown in enumerate(explanation["chain"]):
        indent = "   " * min(depth - 1, _MAX_INDENT) + "└─ " if depth else ""
        late = ", late" if shown.get("late") else ""
        print(printable(f"{indent}{_named(session, shown)} is {shown['phase']}{late}: {shown['message']}"))
    if "log" in explanation:
        _print_log(explanation["log"])
    if explanation["warnings"]:
        print()
        _print_warnings(explanation["warnings"])
    if explained.root.is_unreadable:
        print("\n" + printable(f"Ask someone who may read it, in namespace {explained.root.key[0]}."))
    elif not (is_done or explanation["needsAction"] or explanation["warnings"]):
        print("\nThere is nothing to clear: it goes on when that is over.")
    _print_remedies(explanation["remedies"])


async def _warnings_of_chain(session: Session, explained: Explanation, now: float) -> list[Json]:
    """Whether an operator acts in each namespace of the chain, going by its Lease and the chain's own instances."""
    warnings, links = [], [link for link in explained.chain if not link.is_unreadable]
    for namespace in dict.fromkeys(link.key[0] for link in links):
        snapshot = Snapshot(session.cluster, namespace)
        for resource in OUR_RESOURCES:
            snapshot.replace(resource, ())
        snapshot.replace(INSTANCES, (link.instance for link in links if link.instance))
        warnings += await read_warnings(snapshot, None, now, session.flags.as_arguments)
    return warnings


def _print_log(log: Json) -> None:
    """Its lines are not indented, so that none can pass for a command to paste."""
    if "error" in log:
        print("\n" + printable(f"Its log cannot be read: {log['error']}"))
    elif log["lines"]:
        print("\n" + printable(f"The last lines of pod {log['pod']}, container {log['container']}:"))
        for line in log["lines"]:
            print("| " + printable(line.expandtabs()))


def _print_remedies(remedies: Sequence[Json]) -> None:
    """Each command has a line to itself, so that one can be copied without the next."""
    for index, remedy in enumerate(remedies):
        purpose = remedy["purpose"] if index == 0 else f"Or {remedy['purpose'][0].lower()}{remedy['purpose'][1:]}"
        print("\n" * (index == 0) + printable(purpose) + ":\n  " + printable(remedy["command"]))
