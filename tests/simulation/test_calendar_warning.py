"""A calendar's status warns of a year that it lacks, by the clock alone."""

from tests.simulation.builders import manifest
from tidewheel.simulator.world import World


def warning(world):
    conditions = {each["type"]: each for each in world.status("cal", "office")["conditions"]}
    assert conditions["Ready"]["status"] == "True"
    return conditions.get("DaysMissing", {}).get("message")


def test_the_warning_comes_before_the_year_and_goes_after_it():
    world = World("2027-10-01T00:00:00Z")
    world.apply(manifest("SchedulingCalendar", "office", holidays=["2027-05-03", "2029-05-03"]))
    world.run_until("2027-11-01T23:59:00Z")
    assert warning(world) is None
    world.run_until("2027-11-02T00:01:00Z")
    assert warning(world) == "it lists no day off in 2028; add that year's to holidays"
    world.restart()
    world.run_until("2029-01-01T11:59:00Z")
    assert "2028" in warning(world)
    world.run_until("2029-01-01T12:01:00Z")
    assert warning(world) is None


def test_a_deleted_calendar_leaves_no_timer():
    world = World()
    world.apply(manifest("SchedulingCalendar", "office"))
    world.run()
    world.delete("cal", "office")
    world.run()
    assert world.operator.engine.state.work_queue.next_wakeup() is None
