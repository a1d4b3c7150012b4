"""A month closes once, wherever an edit moves its day."""

from tests.cluster.noon import Noon, has_instances, logs


def test_a_month_closes_once(new_workspace):
    ns, noon = new_workspace(), Noon()
    # Today is the only working day of its month, and the days from 35 on are in a later month, whatever the date.
    neighbour = 1 if noon.at(1).month == noon.at(0).month else -1

    def calendar(name, *workdays):
        closed = [f"{noon.date(-40)}..{noon.date(80)}"]
        return noon.calendar(name, holidays=closed, workdays=[noon.date(day) for day in workdays])

    def close(at, on):
        schedule = {"monthly": {"nthWorkdays": [1], "at": at}}
        return noon.job("close", "echo closed", schedule=schedule, calendar={"name": on})

    def comes_next_on(day):
        has_instances(ns, "close", noon.name("close"), noon.name("close", day, "03:00"))

    noon.since(ns, 0, calendar("office", 0, 35), calendar("plant", neighbour, 37), close("02:00", "office"))
    ns.reaches(noon.name("close"), "Succeeded", "Completed")
    ns.apply(close("03:00", "office"))
    comes_next_on(35)

    ns.apply(calendar("office", neighbour, 36))
    comes_next_on(36)

    ns.operator.restart()
    ns.apply(close("03:00", "plant"))
    comes_next_on(37)
    assert logs(ns, noon.name("close")) == ["closed"]
    assert len(ns.list("pod")) == 1
