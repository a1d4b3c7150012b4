"""The package as a user gets it: installed outside the checkout, with nothing but what it declares."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cluster.harness import eventually, job
from tests.cluster.oncall.scenes import console

ROOT = Path(__file__).parents[3]
UV = shutil.which("uv") or ROOT / ".tools/bin/uv"


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stdout + done.stderr


def from_a_wheel(folder):
    run(UV, "build", "--out-dir", folder / "dist", "--python", sys.executable, ROOT, cwd=folder)  # by way of the sdist
    return next((folder / "dist").glob("*.whl"))


def from_a_git_url(folder):
    """Of a new repository, so that it holds the files as they are now."""
    git = ["git", f"--git-dir={folder / 'tidewheel.git'}", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init", "--bare", cwd=folder)
    run(*git, f"--work-tree={ROOT}", "add", "--all", cwd=ROOT)
    run(*git, f"--work-tree={ROOT}", "commit", "--no-gpg-sign", "--message=Everything", cwd=ROOT)
    return f"git+{(folder / 'tidewheel.git').as_uri()}"


@pytest.mark.parametrize("source", [from_a_wheel, from_a_git_url])
def test_it_installs_its_crds_runs_a_job_and_serves_the_console(new_workspace, tmp_path, monkeypatch, source):
    programs = tmp_path / "venv/bin"
    run(UV, "venv", "--python", sys.executable, programs.parent, cwd=tmp_path)
    run(UV, "pip", "install", "--python", programs / "python", source(tmp_path), cwd=tmp_path)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{programs}{os.pathsep}{os.environ['PATH']}")
    ns = new_workspace()

    def plugin(*words):
        return ns.run([ns.api.cluster.kubectl, "tidewheel", *words]).stdout

    assert str(programs.parent) in ns.run([programs / "python", "-c", "import tidewheel; print(tidewheel)"]).stdout
    assert ns.kubectl("apply", "--server-side", "-f", "-", stdin=plugin("crds")).stdout.count("tidewheel.dev") == 6

    with ns.operator.log.open("w") as log:
        ns.operator.process = subprocess.Popen([programs / "tidewheel", "operator", *ns.operator.arguments], stderr=log)
    eventually(lambda: "leading as" in ns.operator.output(), ns.operator.output)
    ns.apply(job("hello", "echo installed"))
    name = plugin("run", "hello", "--wait", "-n", ns.name).split()[0]
    assert plugin("logs", name, "-n", ns.name) == "installed\n"

    with console(ns, program=programs / "tidewheel") as serving:
        for path in (ROOT / "operator/tidewheel/console/static").iterdir():
            assert serving.ask(f"static/{path.name}").content == path.read_bytes()
        assert "<title>Tidewheel</title>" in serving.ask("").text
        assert serving.ask("api/grid").json()["rows"][0]["name"] == "hello"
