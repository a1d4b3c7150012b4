"""The command line and the console, from the start of the process or the click to the whole answer."""

import asyncio
import subprocess
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

from tests.benchmarks import fleet
from tests.benchmarks.lab import IDLE_POD, NO_LIMIT, TIDEWHEEL, Figure, named
from tests.benchmarks.scale import settled_fleet
from tests.cluster.oncall.chromium import launch
from tidewheel.api.documents import dump_yaml
from tidewheel.api.labels import API_VERSION
from tidewheel.ports.requests import BACKFILLS, INSTANCES, JOBS


def seconds(*words, runs=3):
    times = []
    for _ in range(runs):
        started = time.perf_counter()
        done = subprocess.run([TIDEWHEEL, *words], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        times.append(time.perf_counter() - started)
        assert done.returncode == 0, done.stderr[-2000:]
    return median(times)


def write_jobs(path, specs):
    documents = ({"apiVersion": API_VERSION, "kind": "Job", "metadata": {"name": n}, "spec": s} for n, s in specs)
    path.write_text(dump_yaml(list(documents)))
    return path


def on_files():
    figures = [Figure("--help", seconds("--help", runs=5), "s", 0.3)]
    day = ("--from", "2027-03-15", "--to", "2027-03-15")
    with tempfile.TemporaryDirectory() as folder:
        for count in (10, 10_000):
            path = write_jobs(Path(folder) / f"{count}.yaml", fleet.job_specs(count, time.time(), seed=2))
            month = ("--from", "2027-03-01", "--to", "2027-03-31")
            figures += [
                Figure(f"validate, {count:,} Jobs", seconds("validate", "-f", path), "s"),
                Figure(f"plan a month of one of {count:,} Jobs", seconds("plan", "job-9", "-f", path, *month), "s"),
                Figure(f"simulate a day of {count:,} Jobs", seconds("simulate", "-f", path, *day, runs=1), "s"),
            ]
        schedule = {"start": "2027-01-01", "minutely": {"every": 1, "restart": "Never"}}
        spec = {"schedule": schedule, "timeZone": "Europe/Berlin", "template": IDLE_POD}
        plan = ("plan", "minutes", "-f", write_jobs(Path(folder) / "minutes.yaml", [("minutes", spec)]))
        near, far = (seconds(*plan, "--from", date, "--to", date) for date in ("2027-01-02", "2037-01-02"))
        figures += [
            Figure("plan a year of minutes", seconds(*plan, "--from", "2027-01-01", "--to", "2027-12-31"), "s"),
            Figure("plan a day ten years on, over the second day", far / near, "x", 1.2),
        ]
    return figures


def pages(flags, routes):
    """Each page is opened on a console that has only just started, so its time includes loading the cluster."""
    figures = []
    with sync_playwright() as playwright:
        browser = launch(playwright)
        for name, route in routes.items():
            with subprocess.Popen(
                [TIDEWHEEL, "console", *flags], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
            ) as console:
                try:
                    page, address = browser.new_page(), console.stdout.readline().strip()
                    started = time.perf_counter()
                    page.goto(address)
                    page.evaluate("route => { location.hash = route }", f"#/{route}")
                    page.wait_for_selector(f'main > [data-key="{route}"] h1')
                    figures.append(Figure(f"console: {name}", time.perf_counter() - started, "s", 3))
                    page.close()
                finally:
                    console.terminate()
    return figures


async def live(lab):
    """2,000 Jobs and 10,000 instances, and a chain of ten instances that wait behind an unconfirmed one."""
    namespace = await settled_fleet(lab, 2000)
    schedule = {"daily": {"at": f"{datetime.now(UTC) + timedelta(hours=12):%H:%M}"}}
    for n in range(10):
        spec = {"schedule": schedule, "template": IDLE_POD, "requireConfirmation": True}
        await lab.create(
            JOBS, named(namespace, f"link-{n}", spec={**spec, "dependencies": [{"job": f"link-{n - 1}"}][:n]})
        )
    day = f"{datetime.now(UTC) - timedelta(days=2):%Y-%m-%d}"
    spec = {"jobs": ["link-0"], "downstream": True, "ranges": [{"from": day, "to": day}]}
    await lab.create(BACKFILLS, named(namespace, "links", spec=spec))
    async with lab.operator([namespace], *NO_LIMIT) as operator:
        await lab.planned(namespace, "links")
        await operator.quiet()
    last = (await lab.list(INSTANCES, namespace, labelSelector="tidewheel.dev/job=link-9"))[0]["metadata"]["name"]
    flags = ("-n", namespace, "--kubeconfig", lab.cluster.kubeconfig)
    routes = {
        "attention": "",
        "grid": "grid",
        "graph": "graph",
        "task groups": "queues",
        "backfills": "backfills",
        "a Job": f"job/{namespace}/job-77",
        "an instance": f"instance/{namespace}/{last}",
    }
    return [
        Figure("why, through ten blockers", await asyncio.to_thread(seconds, "why", last, *flags), "s", 1),
        Figure("status", await asyncio.to_thread(seconds, "status", *flags), "s", 3),
        *await asyncio.to_thread(pages, flags, routes),
    ]
