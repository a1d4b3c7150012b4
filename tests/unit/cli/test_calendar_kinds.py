"""An import is right, or it asks."""

from datetime import date, timedelta

import pytest

from tests.unit.cli.test_calendar_import import ics, imported


def event(day, name, *more):
    return " | ".join([f"DTSTART;VALUE=DATE:2027{day}", f"SUMMARY:{name}", *more])


def days(text, *words):
    return imported(text, *words).manifests[0]["spec"]


def kinds(done):
    assert (done.status, done.out, "--days-off" in done.err) == (1, "", True), done.err
    return {line.split("'")[1] for line in done.err.splitlines() if line.startswith("kind ")}


MIXED = ics(
    event("0705", "Summer holiday", "DESCRIPTION:Federal Holiday - offices close"),
    event("0310", "Founders Day", "DESCRIPTION:State Observance - offices are open"),
    event("0317", "某节", r"DESCRIPTION:节假日\n可在设置中隐藏"),
    event("0324", "* Сокращённый день"),
)
JULY_5 = {"holidays": ["2027-07-05"]}


@pytest.mark.parametrize("marked", [("劳动节", "X-APPLE-SPECIAL-DAY:WORK-HOLIDAY"), ("劳动节（休）",)])
def test_where_days_off_are_marked_the_other_entries_are_not(marked):
    done = imported(ics(event("0420", "谷雨"), event("0504", "青年节"), event("0503", *marked)))
    assert done.manifests[0]["spec"] == {"holidays": ["2027-05-03"]}
    assert "left out as not days off: 'unlabelled', 1 day: 青年节" in done.err


@pytest.mark.parametrize(
    ("text", "listed", "choice"),
    [
        (MIXED, {"Federal Holiday", "State Observance", "节假日", "сокращённый"}, "federal holiday"),
        (
            ics(event("0705", "A", "CATEGORIES:Feiertag"), event("0310", "B", "CATEGORIES:Brauchtum")),
            {"Feiertag", "Brauchtum"},
            "Feiertag",
        ),
        (
            ics(
                event("0705", "A", "DESCRIPTION:祝日"), *(event(f"031{n}", n, r"DESCRIPTION:祭日\n設定") for n in "123")
            ),
            {"祝日", "祭日"},
            "祝日",
        ),
        (
            ics(
                event("0705", "A", "DESCRIPTION:Public holiday"),
                *(event(f"031{n}", n, "DESCRIPTION:Public holiday in Scotland") for n in "123"),
            ),
            {"Public holiday", "Public holiday in Scotland"},
            "Public holiday",
        ),
        (
            ics(event("0705", "A"), "DTSTART:20271126T130000 | DTEND:20271126T160000 | SUMMARY:B"),
            {"unlabelled", "part of a day"},
            "unlabelled",
        ),
        (ics(event("0705", "A"), event("0214", "Valentine's Day")), {"unlabelled", "valentine"}, "unlabelled"),
        ("Date,Name,Type\n2027-07-05,A,Bank\n2027-03-10,B,School\n", {"Bank", "School"}, "Bank"),
        ("Date,Name,Region\n2027-07-05,A,\n2027-03-10,B,BY\n", {"unlabelled", "BY"}, "unlabelled"),
        ("2027-07-05,A,Closed\n2027-11-26,B,Early close\n", {"unlabelled", "early close"}, "unlabelled"),
        ("Date,Closed\n2027-07-05,yes\n2027-11-26,13:00\n", {"closed=13:00"}, "closed=yes"),
    ],
)
def test_a_mixed_list_is_refused_until_a_kind_is_chosen(text, listed, choice):
    assert kinds(imported(text)) == listed
    assert days(text, "--days-off", choice) == JULY_5


def test_the_other_ways_to_choose():
    assert len(days(MIXED, "--days-off", "all")["holidays"]) == 4
    assert days(MIXED, *("--exclude", "are open", "--exclude", "隐藏", "--exclude", "сокращ")) == JULY_5
    assert len(kinds(imported(MIXED, "--exclude", "are open"))) == 3
    assert len(kinds(imported(MIXED, "--days-off", "Federal"))) == 4
    assert days(ics(event("0705", "A"), event("0310", "B", "CATEGORIES:x,School")), "--exclude", "school") == JULY_5


def test_a_row_without_the_mark_that_others_have():
    text = "2027-07-05,劳动节,休\n2027-07-07,青年节,\n"
    assert kinds(imported(text)) == {"unlabelled"}
    assert days(text, "--exclude", "青年节") == JULY_5


def test_an_empty_list_has_no_kinds_to_choose_from():
    assert "holds no days" in imported("Date,Type\n", "--days-off", "Bank").err


def every_date(count):
    return [date(2027, 7, 1) + timedelta(days=n) for n in range(count)]


def test_more_names_than_a_year_has_holidays():
    assert kinds(imported("".join(f"{day},Saint {day:%j}\n" for day in every_date(41)))) == {"unlabelled"}


@pytest.mark.parametrize(
    "text",
    [
        ics(event("0705", "A", "DESCRIPTION:Tells of A."), event("0706", "B", "DESCRIPTION:Tells of B.")),
        ics(event("0705", "A", "CATEGORIES:Holidays"), event("0706", "B (observed)", "CATEGORIES:HOLIDAYS")),
        "Date,Day,Holiday,Country\n2027-07-05,Monday,A,US\n2027-07-06,Tuesday,B,US\n",
        "date,is_holiday\n" + "".join(f"{day},{day.day in (5, 6)}\n" for day in every_date(31)),
    ],
)
def test_a_list_that_leaves_no_doubt_is_not_refused(text):
    assert days(text) == {"holidays": ["2027-07-05..2027-07-06"]}


def test_whether_a_day_is_worked_beats_whether_it_is_a_holiday():
    text = "date,is_holiday,is_workday\n2027-07-04,no,no\n2027-07-05,yes,no\n2027-07-06,no,yes\n"
    assert days(text) == {"holidays": ["2027-07-04..2027-07-05"], "workdays": ["2027-07-06"]}


@pytest.mark.parametrize("words", [(), ("-o", "json")])
def test_the_days_off_in_each_year_are_always_printed(words):
    done = imported("2027-12-30..2028-01-01\n2027-12-31\n2028-01-08,workday\n2030-05-01\n", *words)
    assert done.err == "2027: 2 days off\n2028: 1 day off, 1 workday\n2029: 0 days off\n2030: 1 day off\n"


@pytest.mark.parametrize(
    "fault", ["DTSTAMP:20264401T000000Z", "SEQUENCE:x", "GEO:here", "DESCRIPTION:a line\nthat was not folded"]
)
def test_a_field_without_bearing_on_the_dates_does_not_matter(fault):
    text = ics(event("0101", "One"), event("0503", "Two", fault), head="X-WR-TIMEZONE:Nowhere\nLAST-MODIFIED:x\n")
    assert days(text) == {"holidays": ["2027-01-01", "2027-05-03"]}


@pytest.mark.parametrize("fault", ["DTEND;VALUE=DATE:20274401", "DTEND 20270505", "EXDATE:x", "EXRULE:FREQ=DAILY"])
def test_a_fault_in_a_date_does(fault):
    done = imported(ics(event("0503", "Two", fault)))
    assert (done.status, "the event 'Two'" in done.err) == (1, True), done.err


@pytest.mark.parametrize(
    ("text", "encoding", "spec"),
    [
        ("日付,名前\n2027/1/1,元日\n2027/2/11,祝日\n", "shift_jis", {"holidays": ["2027-01-01", "2027-02-11"]}),
        ("2027-01-01,元旦\n2027-02-13,补班\n", "gbk", {"holidays": ["2027-01-01"], "workdays": ["2027-02-13"]}),
    ],
)
def test_another_encoding_is_never_guessed(text, encoding, spec):
    done = imported(text.encode(encoding))
    assert (done.status, "--encoding" in done.err) == (1, True)
    assert days(text.encode(encoding), "--encoding", encoding) == spec
    assert "is not ascii" in imported(text.encode(encoding), "--encoding", "ascii").err
    assert [imported(text, "--encoding", name).status for name in ("nonsense", "hex")] == [2, 2]


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        (ics(*[event("0101", "A", "RRULE:FREQ=DAILY")] * 300), "--until 2999", "limit of 50,000 times"),
        (ics(*[event("0101", "A", "RRULE:FREQ=YEARLY")] * 300), "--until 2999", "limit of 50,000 times"),
        (ics(*[event("0101", "A", "RRULE:FREQ=DAILY;COUNT=99999999")] * 2), "", "limit of 50,000 times"),
        (ics(event("0101", "A", "RRULE:FREQ=YEARLY;BYDAY=MO,TU,WE")), "--until 2999", "limit of 50,000 days"),
        (ics(*[event("0101", "A", "RRULE:FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30")] * 20), "", "matches no date"),
        (ics(*[event("0101", "A", "RRULE:FREQ=DAILY;COUNT=2;BYMONTH=2;BYMONTHDAY=30")] * 20), "", "matches no date"),
        (ics(event("0101", "A", "RRULE:FREQ=DAILY;INTERVAL=0")), "", "INTERVAL of 1 or more"),
        (ics(*[event("0101", "A")] * 10_001), "", "limit of 10,000 events"),
        ("2027-01-01..2999-12-31\n", "", "limit of 50,000 days"),
        ("".join(f"{day}\n" for day in every_date(10_002)[::2]), "", "the limit is 5000"),
        ("2027-01-01\n" * 50_001, "", "limit of 50,000 lines"),
        ("2027-01-01," + "x" * (4 << 20), "", "limit of 4 MiB"),
    ],
    ids=lambda value: value[-50:],
)
def test_a_list_past_a_limit(text, words, message):
    done = imported(text, *words.split())
    assert (done.status, done.out, message in done.err) == (1, "", True), done.err


def test_a_rule_that_seldom_matches_is_followed():
    text = ics("DTSTART:20160229 | RRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=29;BYDAY=MO;COUNT=2")
    assert days(text) == {"holidays": ["2016-02-29", "2044-02-29"]}
