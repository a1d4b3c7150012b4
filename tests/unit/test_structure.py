"""Rules of the source's design that import-linter cannot state."""

import ast
import re
from pathlib import Path

from tidewheel.api.reasons import Reason

SOURCE = Path(__file__).parents[2] / "operator/tidewheel"


def nodes(*folders):
    for path in sorted(path for folder in folders for path in (SOURCE / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            yield path.relative_to(SOURCE).as_posix(), node


def test_only_the_recorder_changes_a_record():
    changes = {"put", "fill", "replace", "remove", "rebind", "load"}
    changing = {
        path
        for path, node in nodes("engine")
        if isinstance(node, ast.Attribute)
        and re.search(r"\brecord$", ast.unparse(node.value))
        and (node.attr in changes or isinstance(node.ctx, ast.Store))
    }
    assert changing == {"engine/model/recorder.py"}


def test_the_engine_takes_its_reasons_from_the_one_list():
    places = {"Verdict": 1, "Cause": 0, "Invalid": 0, "DesiredCondition": 2, "failed": 0, "ended_node": 3}
    reasons = [
        node.args[places[name]]
        for _, node in nodes("engine")
        if isinstance(node, ast.Call)
        and len(node.args) > places.get(name := ast.unparse(node.func).rpartition(".")[2], 99)
    ]
    assert len([reason for reason in reasons if ast.unparse(reason).startswith("Reason.")]) > len(Reason) / 2
    assert [reason.value for reason in reasons if isinstance(reason, ast.Constant) and reason.value] == []
