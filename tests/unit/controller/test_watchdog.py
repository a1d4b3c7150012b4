import subprocess
import sys

PROGRAM = """
import asyncio, logging
from tidewheel.controller.watchdog import exit_when_stuck

def spin():
    while True:
        pass

async def main():
    watchdog = asyncio.create_task(exit_when_stuck(3))
    await asyncio.sleep(5)
    print("alive", flush=True)
    spin()

asyncio.run(main())
"""


def test_a_stuck_event_loop_ends_the_process_and_shows_where():
    done = subprocess.run([sys.executable, "-c", PROGRAM], text=True, capture_output=True, timeout=120)
    assert (done.returncode, done.stdout) == (1, "alive\n")
    assert "the operator has been stuck for 3 s" in done.stderr and "in spin" in done.stderr
