"""Expressions built to exhaust time, memory or the stack. Each is evaluated in a process that may safely crash."""

import subprocess
import sys

import pytest

from tidewheel.periods.expressions import Condition, ExpressionError

EVALUATE = """
import resource, sys
from zoneinfo import ZoneInfo
from tidewheel.periods.expressions import ExpressionError, Scope, Template

resource.setrlimit(resource.RLIMIT_DATA, (512 << 20, 512 << 20))
deep = []
for _ in range(1020):
    deep = [deep]
event = {"value": "x" * 65536, "json": deep}
try:
    print(Template(sys.stdin.read()).render(Scope(1800000000, 1799996400, ZoneInfo("UTC"), None, {"event": event})))
except ExpressionError as error:
    print("refused:", str(error).rpartition("`: ")[2])
"""


def filled(start, repeated, end=""):
    return start + repeated * ((2048 - len(start) - len(end)) // len(repeated)) + end


def nested(pattern, levels):
    expression = "1"
    for _ in range(levels):
        expression = pattern.replace("X", expression)
    return expression


EVERY_OPERATOR = "1 if 0 or 1 and not not 2<1+1*1**-(X)|abs else 0"
CASES = {
    "brackets": (nested("(X)", 1000), "nested more than"),
    "lists": (nested("[X]", 1000), "nested more than"),
    "arguments": (nested("1|d(X)", 400), "nested more than"),
    "nested comparisons": (nested("(0<X<2)", 15), "too complex"),
    "nots": (filled("", "not ", "1"), "false"),
    "minuses": (filled("", "-", "1"), "expected a value"),
    "sums": (filled("1", "+1"), "1024"),
    "comparisons": (filled("1", "<2"), "false"),
    "conditionals": (filled("1", " if 1"), "a second `if`"),
    "else branches": (filled("", "0if 0else ", "7"), "7"),
    "else branches in brackets": (nested("(X)", 15).replace("1", "''if''else" * 200 + " 7"), "7"),
    "every operator at every level": (nested(EVERY_OPERATOR, 13), "0"),
    "every operator at one level more": (nested(EVERY_OPERATOR, 14), "operations are nested"),
    "tests with brackets": (nested("1 is divisibleby(X)", 15), "true"),
    "nots in brackets": (nested("(" + "not " * 32 + "X)", 15), "true"),
    "pluses": (filled("", "+", "1"), "expected a value"),
    "ands": (filled("1", " and 2"), "2"),
    "slices": (filled("'ab'", "[:]"), "ab"),
    "subscripts": (nested("job[X]", 400), "nested more than"),
    "maps": (nested("{1:X }", 400), "nested more than"),
    "calls": (filled("job", "()"), "no functions"),
    "keys": (filled("event", ".a", "|d(7)"), "7"),
    "filters": (filled("7", "|d"), "7"),
    "tests": (filled("1", " is odd"), "refused"),
    "repeated text": ("'x' * 10**9", "not a number"),
    "repeated text, reversed": ("10**9 * ('x')", "not a number"),
    "repeated list": ("[1] * 10**9", "not a number"),
    "range": ("range(10**9)", "no functions"),
    "powers": ("9**9**9**9", "unable to calculate"),
    "one huge power": ("9**(10**9)", "unable to calculate"),
    "power of one": ("1**(10**9)", "1"),
    "products": (filled("9", "*9"), "unable to calculate"),
    "long number": ("9" * 2048, "too large"),
    "long number as text": ("event.value|replace('x', '9')|int > 0", "true"),
    "rounding": ("[7|round(-(10**9)), 0.5|round(10**9), 0.5|round(10**9, 'ceil')]", "[0,0.5,0.5]"),
    "rounding up": ("7|round(-(10**9), 'ceil')", "too large"),
    "summed text": (filled("event.value", "|sum(start='')"), "too much data"),
    "titles": (filled("event.value|replace('x', '-')", "|title"), "too much data"),
    "concatenation": (filled("event.value", "~event.value"), "too much data"),
    "replace": (filled("'xx'", "|replace('x','xxxxxxxxxx')"), "the limit is"),
    "replace at once": ("event.value|replace('', event.value)", "the limit is"),
    "join": ("event.value[:9999]|join(event.value)", "the limit is"),
    "escapes": (filled("'\"'", "|tojson"), "too much data"),
    "items": ("event.value|list", "the limit is"),
    "sorting": (filled("event.value[:9999]", "|sort"), "too much data"),
    "trim": ("event.value|trim(event.value)", "at most 64"),
    "format": ("'%999999999d'|format(1)", "at most 99 wide"),
    "format by argument": ("'%*d'|format(999999999, 1)", "at most 99 wide"),
    "indent": ("'x'|indent(10**9, true)", "unknown filter"),
    "center": ("'x'|center(10**9)", "unknown filter"),
    "batch": ("[1]|batch(10**9, 0)", "unknown filter"),
    "slice": ("[1]|slice(10**9)", "unknown filter"),
    "wide strftime": ("planDate|strftime('%999999999Y')", "unknown directive"),
    "long strftime": ("planDate|strftime(event.value)", "longer than"),
    "days": ("planDate|shift(days=10**30)", "outside the years"),
    "months": ("planDate|shift(months=-99999)", "outside the years"),
    "hours": ("planTime|shift(hours=10**15)", "outside the years"),
    "workdays": ("planDate|shift(workdays=10**9)", "between -1000 and 1000"),
    "chained workdays": (filled("planDate", "|shift(workdays=999)"), "too much data"),
    "deep data": ("event.json == event.json", "nested too deeply"),
}


def evaluate(template):
    command = [sys.executable, "-c", EVALUATE]
    return subprocess.run(command, input=template, capture_output=True, text=True, timeout=60, check=True).stdout


@pytest.mark.parametrize(("expression", "outcome"), CASES.values(), ids=CASES)
def test_bounded(expression, outcome):
    printed = evaluate("{{" + expression + "}}").strip()
    assert "recursion" not in printed
    assert printed == outcome or (printed.startswith("refused:") and outcome in printed)


def test_a_template_has_one_budget():
    assert "too much data" in evaluate("{{ event.value }}" * 10_000)


def test_the_middle_of_a_chained_comparison_is_charged_twice():
    chain = "{{ '' < event.value < 'z' }}"
    assert evaluate(chain * 16).strip() == "true" * 16
    assert "too much data" in evaluate(chain * 17)


@pytest.mark.parametrize(("pattern", "most"), [("(0<X<2)", 7), ("(0==X==2)", 8)])
def test_how_deep_chained_comparisons_nest(pattern, most):
    Condition(nested(pattern, most))
    with pytest.raises(ExpressionError, match="too complex"):
        Condition(nested(pattern, most + 1))


@pytest.mark.parametrize(
    ("operand", "most"),
    [
        ("1", 875),
        ("'ab'", 872),
        ("1.5", 873),
        ("1_000", 871),
        ("0001.500e+00", 864),
        (r"'\n\u00e9'", 866),
        ("not not not not not not 1 is not odd", 836),
        ("job[::]", 821),
        ("job.a[0][1:]", 804),
        ("job|d(job, boolean=job)", 792),
        ("1|round(1)|abs", 838),
        ("job is defined", 842),
        ("job is not defined", 841),
        ("job is undefined", 841),
        ("1 is not divisibleby 2", 851),
        ("not -1", 864),
        ("1 if 1 or 1 and 1", 849),
        ("1 if 1 else 1", 861),
        ("1 + 2 * 3 ** 4 ~ 5", 824),
        ("1 <= job == 2 not in ()", 781),
        ("{1: [1, 2], 2: {}}", 844),
    ],
)
def test_how_much_a_chained_comparison_repeats(operand, most):
    def padded(length):
        return f"0 < [{operand}, 1{'|d' * 200}, '{'a' * length}'] < 2"

    Condition(padded(most))
    with pytest.raises(ExpressionError, match="too complex"):
        Condition(padded(most + 1))


@pytest.mark.parametrize(
    ("pattern", "most"),
    [
        ("1X", 74),
        ("jobX", 73),
        ("not 1X", 73),
        ("1X is not odd", 73),
        ("1 + 1X", 73),
        ("1 < 1X", 72),
        ("1 == 1X", 73),
        ("-1X", 72),
        ("[1X]", 73),
        ("{1: 1X}", 73),
        ("1|d(1|d(1X))", 73),
        ("job[job[1X]]", 73),
        ("1 is divisibleby(1X)", 72),
        ("1 if 1 or (1 and 1X)", 72),
    ],
)
def test_how_deep_operations_nest(pattern, most):
    Condition(pattern.replace("X", " is odd" * most))
    with pytest.raises(ExpressionError, match="operations are nested more than 74 deep"):
        Condition(pattern.replace("X", " is odd" * (most + 1)))
