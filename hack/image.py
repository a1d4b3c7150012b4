"""Builds the operator's image from this Python, its libraries and the package, with no engine or registry.

It is for tests on Linux. The image to deploy comes from the Dockerfile.
"""

import argparse
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

import tidewheel
from hack.cluster import build_image

TAG = "tidewheel.local/tidewheel:dev"

_PACKAGES = "opt/tidewheel"
_UNUSED = shutil.ignore_patterns("site-packages", "test", "idlelib", "tkinter", "ensurepip", "config-*", "*.opt-?.pyc")
_ENTRY = "from tidewheel.cli.main import main; main()"


def build(output: Path, tag: str = TAG) -> Path:
    python = Path(sys.executable).resolve()
    # The image's file system is read-only, so what a start needs is compiled now.
    subprocess.run([sys.executable, "-c", "import tidewheel.cli.operator, tidewheel.controller.handlers"], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        library = Path(sysconfig.get_path("stdlib")).resolve()
        shutil.copytree(library, _mirrored(root, library), ignore=_UNUSED, ignore_dangling_symlinks=True)
        shutil.copytree(Path(tidewheel.__file__).parent, root / _PACKAGES / "tidewheel")
        for distribution in _needed():
            _copy_distribution(distribution, root / _PACKAGES)
        for file in (python, *_shared_libraries([python, *root.rglob("*.so")])):
            if not file.is_relative_to(root):
                _copy(file, _mirrored(root, file))
        subprocess.run(["chmod", "-R", "a+rX", root], check=True)
        environment = {"PYTHONPATH": f"/{_PACKAGES}", "LANG": "C.UTF-8"}
        entrypoint = [str(python), "-c", _ENTRY]
        return build_image(
            root, tag, output, entrypoint=entrypoint, cmd=["operator"], env=environment, user="65532:65532"
        )


def _needed() -> list[metadata.Distribution]:
    """Tidewheel with every extra, and all that it requires."""
    extras = metadata.metadata("tidewheel").get_all("Provides-Extra") or []
    pending, seen = [("tidewheel", extra) for extra in ("", *extras)], set()
    while pending:
        if (wanted := pending.pop()) not in seen:
            seen.add(wanted)
            for requirement in map(Requirement, metadata.requires(wanted[0]) or ()):
                if not requirement.marker or requirement.marker.evaluate({"extra": wanted[1]}):
                    pending += [(requirement.name, extra) for extra in ("", *requirement.extras)]
    return [metadata.distribution(name) for name in {name for name, _ in seen}]


def _copy_distribution(distribution: metadata.Distribution, target: Path) -> None:
    for file in distribution.files or ():
        compiled = file.parent / "__pycache__" / f"{file.stem}.{sys.implementation.cache_tag}.pyc"
        for name in (file, compiled):
            source = Path(str(distribution.locate_file(name)))
            if ".." not in name.parts and source.is_file():
                _copy(source, target / name)


def _shared_libraries(programs: list[Path]) -> set[Path]:
    listing = subprocess.run(["ldd", *programs], capture_output=True, text=True).stdout
    return {Path(path) for path in re.findall(r"(/\S+) \(0x", listing)}


def _mirrored(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy2(source, target)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m hack.image", description=__doc__)
    parser.add_argument("output", type=Path, help="the archive to write, for `python -m hack.cluster load-image`")
    parser.add_argument("--tag", default=TAG)
    options = parser.parse_args()
    print(build(options.output, options.tag))
