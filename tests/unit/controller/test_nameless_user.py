"""The image's user has a number and no name."""

import os
import subprocess
import sys

import pytest

NAMELESS = """
import pwd

def missing(uid):
    raise KeyError(f"getpwuid(): uid not found: {uid}")

pwd.getpwuid = missing
"""


@pytest.mark.parametrize(
    ("module", "words"), [("tidewheel.cli.main", ["operator"]), ("kopf.cli", ["run", "-A", "-m", "tidewheel.handlers"])]
)
def test_the_operator_gets_as_far_as_its_kubeconfig(module, words, tmp_path):
    names = {"POD_ID", "LOGNAME", "USER", "LNAME", "USERNAME"}
    environment = {name: value for name, value in os.environ.items() if name not in names}
    environment["KUBECONFIG"] = str(tmp_path / "missing")
    command = [sys.executable, "-c", f"{NAMELESS}from {module} import main; main()", *words]
    done = subprocess.run(command, env=environment, text=True, capture_output=True, timeout=120)
    assert "cannot read the kubeconfig" in done.stdout + done.stderr
