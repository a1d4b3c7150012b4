"""Runs the benchmarks, each on a new cluster: python -m tests.benchmarks [NAME...]. Exits 1 if a target is missed."""

import argparse
import gc
import inspect
import subprocess
import sys
import tempfile
from pathlib import Path

import uvloop

from hack import cluster
from tests.benchmarks import burst, growth, handoff, interfaces, report, requests_made, scale, steady, triggers
from tests.benchmarks.lab import Lab
from tidewheel.kube.client import connect

ROOT = Path(__file__).parents[2]
RESULTS = ROOT / ".bench"
PAGE = ROOT / "docs" / "performance.md"
BENCHMARKS = {
    "burst-limited": burst.limited,
    "burst-unlimited": burst.unlimited,
    "handoff": handoff.handoff,
    "requests": requests_made.requests,
    "scale": scale.scale,
    "growth": growth.growth,
    "steady": steady.steady,
    "triggers": triggers.triggers,
    "files": interfaces.on_files,
    "live": interfaces.live,
}


async def measure(running, benchmark):
    async with connect(running.kubeconfig, None, agent="benchmark") as client:
        return await benchmark(Lab(running, client))


def on_new_cluster(benchmark):
    with tempfile.TemporaryDirectory(prefix="tidewheel-bench-") as folder:
        running = cluster.up(Path(folder) / "cluster", audit=True)
        try:
            kubectl = [running.kubectl, "--kubeconfig", running.kubeconfig, "--cache-dir", folder]
            for words in (["apply", "--server-side"], ["wait", "--for=condition=Established"]):
                subprocess.run([*kubectl, *words, "-f", ROOT / "crds"], check=True, stdout=subprocess.DEVNULL)
            return uvloop.run(measure(running, benchmark))
        finally:
            cluster.down(running.folder)


def publish(figures):
    head, begin, rest = PAGE.read_text().partition("<!-- figures -->\n")
    PAGE.write_text(head + begin + report.table(figures) + rest[rest.index("<!-- end -->") :])
    (PAGE.parent / "images" / "performance.svg").write_text(report.chart(figures))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(BENCHMARKS))
    parser.add_argument("--publish", action="store_true", help="only copy the latest results into the docs")
    options = parser.parse_args()
    names = options.names or list(BENCHMARKS)
    if unknown := set(names) - BENCHMARKS.keys():
        parser.error(f"no benchmark is named {', '.join(unknown)}")
    if options.publish:
        publish(report.load(RESULTS, BENCHMARKS))
        return 0
    gc.set_threshold(50_000, 20, 50)  # as the operator has it, so that the floors pay no more for it
    for name in names:
        print(f"== {name}", flush=True)
        benchmark = BENCHMARKS[name]
        figures = on_new_cluster(benchmark) if inspect.iscoroutinefunction(benchmark) else benchmark()
        report.save(RESULTS, name, figures)
        print(report.table(figures), flush=True)
    figures = report.load(RESULTS, names)
    (RESULTS / "report.md").write_text(report.table(figures))
    (RESULTS / "chart.svg").write_text(report.chart(figures))
    missed = [figure.name for figure in figures if not figure.met]
    print(f"The table and the chart are in {RESULTS}.", *(f"MISSED: {name}" for name in missed), sep="\n")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
