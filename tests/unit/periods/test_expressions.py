import re
import subprocess
import sys
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from tidewheel.api.calendar import CalendarSpec
from tidewheel.periods.calendar import WorkCalendar
from tidewheel.periods.expressions import Condition, ExpressionError, OutputsAbsent, Scope, Template

NAMES = {
    "job": {"name": "daily-sales"},
    "parameters": {"limit": "10", "braces": "{{ planDate }} $(HOME)", "day": "2027-03-31"},
    "nodes": {"extract": {"phase": "Succeeded", "outputs": {"rows": 7, "files": ["a", "b"], "items": 1, "no": None}}},
    "upstream": {"orders": {"phase": "Succeeded", "outputs": {"rows": 3}}, "dry": {"phase": "Succeeded"}},
}


def scope(plan_time="2027-01-31T02:00+08:00", zone="Asia/Shanghai", calendar=None):
    instant = int(datetime.fromisoformat(plan_time).timestamp())
    return Scope(instant, instant - 3600, ZoneInfo(zone), calendar, NAMES)


def value(expression, **where):
    return Template("{{ " + expression + " }}").render(scope(**where))


def test_dates_are_local():
    assert scope().dates() == {
        "planTime": "2027-01-31T02:00:00+08:00",
        "previousPlanTime": "2027-01-31T01:00:00+08:00",
        "planDate": "2027-01-31",
        "dataDate": "2027-01-30",
    }


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("planDate | shift(months=-1) | strftime('%Y-%m')", "2026-12"),
        ("planDate | shift(months=1)", "2027-02-28"),
        ("planDate | shift(months=13)", "2028-02-29"),
        ("planDate | shift(workdays=-1)", "2027-01-29"),
        ("planDate | shift(hours=-1)", "2027-01-30T23:00:00+08:00"),
        ("planTime | shift(days=1, hours=2)", "2027-02-01T04:00:00+08:00"),
        ("parameters.day | shift(months=-1)", "2027-02-28"),
        ("'2027-01-01T20:00:00Z' | day", "2"),
        ("[planTime | year, planTime | month, planTime | day, planTime | hour]", "[2027,1,31,2]"),
        ("dataDate | weekday in ['Sat', 'Sun']", "true"),
        ("dataDate | weekday not in ('Sat', 'Sun')", "false"),
        ("planDate | isWorkday", "false"),
        ("planTime | strftime('%-m月%d日 %H%% %s %:z')", "1月31日 02% 1801332000 +08:00"),
        ("'2027-01-01' <= planDate < '2027-02-01'", "true"),
        ("1 + 2 * 3 ** 2 - -1", "20"),
        ("'n' ~ 2 * 3 ~ true ~ none", "n6truenull"),
        ("not 1 > 2 and parameters.limit | int > 9", "true"),
        ("-nodes.extract.outputs.rows | abs", "7"),
        ("'a' if false else 'b' if true else 'c'", "b"),
        ("'--full' if planDate | day == 1", ""),
        ("nodes.extract.outputs.items", "1"),
        ("nodes['extract'].outputs.files.0 ~ nodes.extract.outputs.files[-1]", "ab"),
        ("planDate[:7] ~ planDate[8:]", "2027-0131"),
        ("{'a': {'b': [1.5, '销']}}", '{"a":{"b":[1.5,"销"]}}'),
        ("planDate | replace('-', '')", "20270131"),
        ("'b, a,b' | split(',') | unique | sort | join('/') | trim | upper", "A/B"),
        ("'%03d-%s' | format(7, true)", "007-true"),
        ("[[3, 1] | min, [3, 1] | max, [3, 1] | sum, 'abc' | length]", "[1,3,4,3]"),
        ("planDate | day is odd and 9 is divisibleby 3 and job.name is not startingwith('x')", "true"),
        ("nodes.extract.outputs.no is none", "true"),
        ("nodes.extract.outputs.no | default(1)", "null"),
        ("'' | default('x', true)", "x"),
        ("nodes.other.outputs.rows | default(0)", "0"),
        ("(parameters.other) | default(parameters.another) | default(1)", "1"),
        ("upstream['dry'].outputs.rows | default(0)", "0"),
        ("upstream.dry.outputs is defined and upstream.dry.outputs.rows > 0", "false"),
        ("[event is undefined, event.key is not defined, job.name is defined]", "[true,true,true]"),
    ],
)
def test_values(expression, expected):
    assert value(expression) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[007, 1_000, 01.5, 1e3, 1e19, 1e-7, -0.0]", "[7,1000,1.5,1000,1e+19,1e-07,0]"),
        (r"'\n\t\/\x41\101\u00e9\ud83d\ude00'", "\n\t/AAé😀"),
        (r"'\d\a\U0001F600\N{DASH}\é'", r"\d\a\U0001F600\N{DASH}\é"),
        ("[4 / 2, 7 / 2, -7 // 2, 7 // -2, -7 % 2, 7.5 % -2, 2 ** -1]", "[2,3.5,-4,-4,1,-0.5,0.5]"),
        ("[-2 ** 2, 2 ** 3 ** 2, 1 - -1, true + true]", "[4,64,2,2]"),
        ("2 ** 127 + 2 ** 126", "255211775190703847597530955573826158592"),
        ("[1e18 + 1, (2 ** 53 + 1) * 1.0]", "[1000000000000000000,9007199254740993]"),
        ("['' ~ 4 / 2, '' ~ (4 / 2), '' ~ 2 * 1e-7, '' ~ 2.0]", '["2.0","2","0.0000002","2"]'),
        ("['a' + 'b', [1] + [2], (), (1,), {1 + 1: none}]", '["ab",[1,2],[],[1],{"2":null}]'),
        ("[0 or 'a', 1 and [], not {}, not not not 0, not 1 in [1]]", '["a",[],true,true,false]'),
        ("['1.9' | int, '-1e3' | int, '007' | int, 'ff' | int(base=16), 'x' | int(5)]", "[1,-1000,7,255,5]"),
        ("[none | int, true | int, '.5' | float, '' | float(1.5)]", "[0,1,0.5,1.5]"),
        ("[2.5 | round, 3.5 | round, 2.675 | round(2), 25 | round(-1)]", "[2,4,2.67,20]"),
        ("[2.51 | round(1, 'ceil'), 2.59 | round(1, method='floor'), 21 | round(-1, 'ceil')]", "[2.6,2.5,30]"),
        ("[[] | sum, [1, 2.5] | sum(start=1), [{'a': {'b': 2}}, {}] | sum('a.b')]", "[0,4.5,2]"),
        ("['ab' | reverse, [1, 2] | reverse, {'b': 1, 'a': 2} | reverse]", '["ba",[2,1],["a","b"]]'),
        ('"it\'s a-b c_d (e) fG" | title', "It's A-B C_d (E) Fg"),
        ("['aB c' | capitalize, true | upper, none | lower, 2.0 | upper]", '["Ab c","TRUE","none","2.0"]'),
        ("['a' is sequence, true is number, 1 is true, '1' is odd, 2.0 is even]", "[false,true,false,false,true]"),
        ("[12 is startingwith 1, '2x' is startingwith(2.0), 'ab' is endingwith ('cb')[1]]", "[true,false,true]"),
        ("'a' if job.name is defined else 'b'", "a"),
        ("job.name is defined if true", "true"),
        ("1 is odd in [true]", "true"),
        ("1 is odd is true", "true"),
        ("{'in': {'not': {'is': 1}}}.in.not.is", "1"),
        ("[[1, [2]]].0.1.0", "2"),
        ("[[2.0] | upper, ({'a': [2.0]}) | lower, [2.0] | list | upper]", """["[2.0]","{'a': [2.0]}","[2]"]"""),
        ("[[2] is startingwith [2.0], [2.0] is endingwith '0]', [2.0] in '[2.0]']", "[false,true,true]"),
        ("[(2 ** 53 + 1) is divisibleby 2.0, 0.0 is divisibleby (2 ** 53 + 1)]", "[false,false]"),
        ("[(2 ** 63 - 1) is divisibleby 2.0, 9223372036854775807 is divisibleby 2.0]", "[false,false]"),
        ("[1e19, 1e-7, 1.5e300] | upper", "[1E19, 1E-7, 1.5E300]"),
        ("([2.0] or 1) | upper ~ (1 and [2.0]) | upper ~ ([2.0] if 1 else 1) | upper", "[2.0][2.0][2.0]"),
        ("([2.0] + [2.0]) | upper ~ ([2.0] + [2.0]) ~ ([2.0] or 1)", "[2.0, 2.0][2,2][2]"),
        ("(" * 15 + "1" + ")" * 15, "1"),
    ],
)
def test_where_python_or_jinja2_alone_could_answer_otherwise(expression, expected):
    assert value(expression) == expected


def test_numbers_in_data_render_without_an_empty_fraction_unless_they_are_in_a_list():
    with_floats = replace(scope(), names={"event": {"sizes": [2.0, 2.5]}})
    template = Template("{{ event.sizes[0] }} {{ event.sizes }} {{ event.sizes | join('+') }}")
    assert template.render(with_floats) == "2 [2.0,2.5] 2.0+2.5"


@pytest.mark.parametrize(
    ("expression", "data", "expected"),
    [
        ("event + []", [1.0, [2.0]], "[1,[2.0]]"),
        ("[event] | sum(start=[])", [1.0, 2.5], "[1,2.5]"),
        ("event", 2**128 - 1, str(2**128 - 1)),
        ("event", 2**130, "1.361129467683754e+39"),
        ("event * 2", 2**130, "2.722258935367508e+39"),
        ("event | sum", [2**130], "1.361129467683754e+39"),
        ("event > 1", 10**400, "true"),
    ],
    ids=lambda each: str(each)[:24],
)
def test_numbers_in_data(expression, data, expected):
    assert Template("{{ " + expression + " }}").render(replace(scope(), names={"event": data})) == expected


def test_half_a_character_in_data_is_replaced():
    assert Template("{{ event }}").render(replace(scope(), names={"event": "a\ud800"})) == "a\ufffd\ufffd\ufffd"


@pytest.mark.parametrize(
    "condition",
    [
        *("parameters.limit == 10", "10 == parameters.limit", "parameters.limit != 10", "1.5 == '1.5'"),
        *("1 < 2 == '2'", "parameters.limit in [10, 20]", "parameters.limit not in (10, none)"),
        *("planDate | day in ['1', '31']", "1 in {'1': true}"),
    ],
)
def test_text_is_not_compared_with_a_number(condition):
    with pytest.raises(ExpressionError, match=r"cannot be compared with .*`\| int`.*`\| string`"):
        Condition(condition).holds(scope())


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("parameters.limit | int == 10", True),
        ("parameters.limit == 10 | string", True),
        ("1 == 1.0", True),
        ("parameters.limit == none", False),
        ("'true' == true", False),
        ("['1'] == [1]", False),
        ("'all' in [1, 'all']", True),
        ("'1' in [1, 'all']", False),
        ("2 in [1, 'all']", False),
        ("1 in []", False),
        ("none in [1]", False),
        ("2027 in planDate", True),
        ("false and parameters.limit == 10", False),
    ],
)
def test_other_mixed_comparisons_have_an_answer(condition, expected):
    assert Condition(condition).holds(scope()) is expected


@pytest.mark.parametrize(
    ("plan_time", "shift", "expected"),
    [
        ("2027-03-13T12:00-05:00", "days=1", "2027-03-14T12:00:00-04:00"),
        ("2027-03-13T12:00-05:00", "hours=24", "2027-03-14T13:00:00-04:00"),
        ("2027-03-12T12:00-05:00", "workdays=1", "2027-03-15T12:00:00-04:00"),
        ("2027-03-13T02:30-05:00", "days=1", "2027-03-14T03:00:00-04:00"),
        ("2027-11-07T01:30-04:00", "hours=1", "2027-11-07T01:30:00-05:00"),
        ("2027-11-07T01:30-05:00", "hours=-1", "2027-11-07T01:30:00-04:00"),
        ("2027-11-07T01:00-05:00", "days=0", "2027-11-07T01:00:00-05:00"),
        ("2027-12-07T01:30-05:00", "months=-1", "2027-11-07T01:30:00-04:00"),
    ],
)
def test_shift_across_daylight_saving(plan_time, shift, expected):
    assert value(f"planTime | shift({shift})", plan_time=plan_time, zone="America/New_York") == expected


def test_filters_use_the_calendar():
    spec = {"holidays": ["2027-02-01"], "workdays": ["2027-01-31"], "tags": {"close": ["2027-01-31"]}}
    calendar = WorkCalendar(CalendarSpec.model_validate(spec))
    expression = "[planDate|isWorkday, planDate|shift(workdays=1), planDate|hasTag('close'), dataDate|hasTag('close')]"
    assert value(expression, calendar=calendar) == '[true,"2027-02-02",true,false]'
    with pytest.raises(ExpressionError, match="did you mean 'close'"):
        value("planDate | hasTag('clos')", calendar=calendar)
    with pytest.raises(ExpressionError, match="no working day"):
        value("planDate | shift(workdays=1)", calendar=WorkCalendar(CalendarSpec(workweek=[])))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("${#X} {% if %} {# }} '", "${#X} {% if %} {# }} '"),
        ("${#X} {{ dataDate }} {% raw %}\n", "${#X} 2027-01-30 {% raw %}\n"),
        ("{{ '}}' }}{{ \"{{\" }}{{ 'it\\'s' }}", "}}{{it's"),
        ('{"day": {{planDate|day}}}', '{"day": 31}'),
        ("a\r\n{{ 'b\r\nc' }}\r\n\n", "a\r\nb\r\nc\r\n\n"),
        ("a {{- 1 }} b", "a -1 b"),
        ("{{\r\n{'a': {'b': 1}}}}{{ '{% a %}{# b #}' }}", '{"a":{"b":1}}{% a %}{# b #}'),
        ("{{ parameters.braces }}", "{{ planDate }} $(HOME)"),
    ],
)
def test_only_double_braces_are_special(source, expected):
    assert Template(source).render(scope()) == expected


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "expected a value"),
        ("planDate ==", "expected a value"),
        ("planDate = 'x'", "found `=`"),
        ("(1", "expected `)`"),
        ("'abc", "quote is not closed"),
        ("1 else 2", "else"),
        ("{{ planDate }}", "without {{ }}"),
        ("plandate", "did you mean 'planDate'"),
        ("false and nothing | default(1)", "unknown name 'nothing'"),
        ("it", "unknown name"),
        ("upstream.raw-orders.phase", "upstream['raw-orders']"),
        ("planDate | isworkday", "did you mean 'isWorkday'"),
        ("planDate | _known", "unknown filter"),
        ("planDate is weekend", "unknown test"),
        ("planDate | shift(day=1)", "shift takes months, days"),
        ("planDate | shift(1)", "shift takes months, days"),
        ("planDate | strftime", "strftime takes format"),
        ("planDate.upper()", "no functions or methods"),
        ("job . 1_0", "expected a key, found `1_0`"),
        ("job | upper(1)", "upper takes no arguments"),
        ("1 | round(digits=1)", "round takes precision, method"),
        ("4 is divisibleby", "expected a value after divisibleby"),
        ("job in ['Sat' 'Sun']", "expected an operator, found `'Sun'`"),
        ("1, 2", "write a list as [a, b]"),
        ("nodes['a', 'b']", "write a list as [a, b]"),
        ("+1", "expected a value"),
        ("0x10", "found `x10`"),
        ("1_", "cannot end with `_`"),
        ("1 if true if true", "a second `if`"),
        ("true != not (true)", "unknown name 'not'"),
        ("job | replace(*['a', 'b'])", "expected a value, found `*`"),
        ("1 is odd(1)", "no functions or methods"),
        ("1 }} {% for a in job %} {{ 2", "expected the end, found `}`"),
        ("[1)", "expected `]`, found `)`"),
        ("1 # note", "unexpected char '#'"),
        (r"'\x4'", "not a valid escape"),
        (r"'\400'", "not a valid escape"),
        (r"'\ud83d'", "half of a character"),
        (str(2**128), "too large"),
        ("(" * 16 + "1" + ")" * 16, "more than 15 deep"),
        ("'" + "销" * 683 + "'", "limit is 2 KiB"),
    ],
)
def test_refused_on_apply(source, cause):
    with pytest.raises(ExpressionError, match=re.escape(cause)):
        Condition(source)


@pytest.mark.parametrize(
    "source", ["{{ planDate", "{{ planDate }", "{{ 'a }}", "{{ }}", "ok {{ 1 }} {{ nothing }}", "{{ 1 -}}", "{{+ 1 }}"]
)
def test_templates_refused_on_apply(source):
    with pytest.raises(ExpressionError):
        Template(source)


@pytest.mark.parametrize(
    "use",
    [
        *("X", "not X", "X == 1", "1 != X", "X in [1]", "1 in [X]", "1 in X", "X ~ ''", "X | length", "X is none"),
        *("[X] | length", "{'a': X} | length", "1 if X else 2", "X or true", "X.y", "X[1:]", "job[X] | default(1)"),
        *("X | int | default(0)", "(X + 1) | default(0)", "event | default(X)", "'a' | replace('a', X)"),
    ],
)
def test_an_unknown_key_is_never_empty_or_false(use):
    with pytest.raises(ExpressionError, match="unknown key 'limt'; did you mean 'limit'") as caught:
        Condition(use.replace("X", "parameters.limt")).holds(scope())
    assert type(caught.value) is ExpressionError
    with pytest.raises(OutputsAbsent) as absent:
        Condition(use.replace("X", "upstream['dry'].outputs.rows")).holds(scope())
    assert absent.value.job == "dry"


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("event.key", "'event' has no value here"),
        ("upstream.orders.outputs.count", "unknown key 'count'"),
        ("upstream.dry.phas", "unknown key 'phas'"),
        ("job.keys", "unknown key 'keys'"),
        ("job.name.__class__", "has no key"),
        ("[] | first", "no item 0"),
        ("parameters.limit > 50", "the text '10' is not a number"),
        ("1 / 0", "unable to calculate"),
        ("2 ** 128", "unable to calculate"),
        ("-(2 ** 127) - 1", "unable to calculate"),
        ("4 is divisibleby 0", "unable to calculate"),
        ("1e308 * 10", "Out of range"),
        ("'a' + 1", "the text 'a' is not a number"),
        ("-true", "true is not a number"),
        ("1 in 1", "`in` looks in text, a list or a map"),
        ("'' | int", "int: the text '' is not a number"),
        ("' 1' | int", "is not a number"),
        ("'1_0' | float", "is not a number"),
        ("'2' | round", "is not a number"),
        ("2.5 | round(0, 'up')", "method must be"),
        ("['1'] | sum", "is not a number"),
        ("1 | length", "1 has no length"),
        ("none | reverse", "null is not text or a list"),
        ("(job.other if true else 1) | default(2)", "unknown key 'other'"),
        ("job.name | year", "year: the text 'daily-sales' is not a date"),
        ("planDate | shift(days=parameters.limit)", "days must be a whole number"),
        ("planDate | strftime('%Q')", "unknown directive '%Q'"),
        ("planDate | hasTag('close')", "no calendar"),
        ("'a\\u0000'", "NUL"),
    ],
)
def test_fails_at_run_time_with_expression_and_cause(expression, cause):
    template = Template("{{ " + expression + " }}")
    with pytest.raises(ExpressionError) as caught:
        template.render(scope())
    assert type(caught.value) is ExpressionError
    assert str(caught.value).startswith(f"`{expression}`: ")
    assert cause in str(caught.value)


def test_jinja2_is_loaded_only_for_an_expression():
    program = """
import sys
from tidewheel.periods.expressions import Template
for text in ("plain", "{{ 1 }}"):
    Template(text)
    print("jinja2" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == ["False", "True"]


@pytest.mark.parametrize(("source", "key"), [("nodes.1", "1"), ("nodes['1']", "1"), ("nodes[1]", None)])
def test_an_index_is_not_a_reference_to_a_key(source, key):
    assert Condition(source).references == {("nodes", key)}


def test_references():
    template = Template(
        "{{ upstream['raw-orders'].outputs.rows }} {{ nodes.extract.phase ~ 'parameters.no' }} parameters.neither"
        "{{ nodes[parameters.month] }} {{ upstream['a' ~ 'b'] }} {{ event | tojson }} {{ planDate[:4] }}"
    )
    assert template.references == {
        ("upstream", "raw-orders"),
        ("nodes", "extract"),
        ("nodes", None),
        ("parameters", "month"),
        ("upstream", None),
        ("event", None),
        ("planDate", None),
    }
