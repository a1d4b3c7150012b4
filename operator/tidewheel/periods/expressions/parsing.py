"""Turns an expression into Jinja2's syntax tree.

The tokens are prepared first. That refuses nesting that would overflow the parser's stack, and covers the places where
Jinja2 would read the same text differently: escapes, leading zeros, a word after a test, and grouping brackets.
"""

import re
from enum import Enum, auto
from typing import cast

from jinja2 import Environment, TemplateSyntaxError, nodes

from tidewheel.periods.expressions.filters import TESTS_WITH_ARGUMENT
from tidewheel.periods.expressions.literals import NUMBER, STRING, python_number, python_string
from tidewheel.periods.expressions.scope import ExpressionError

MAX_DEPTH = 15
PRODUCTS = (nodes.Mul, nodes.Div, nodes.FloorDiv, nodes.Mod, nodes.Pow)
LOOKUPS = (nodes.Getattr, nodes.Getitem)
MAY_BE_MISSING = (nodes.Name, nodes.Filter, *LOOKUPS)

_ENVIRONMENT = Environment()
_TOKEN = re.compile(rf"({STRING})|({NUMBER})|([^\W\d]\w*)|(\*\*|//|[=!<>]=|\S)", re.DOTALL)
_WORD_OPERATORS = frozenset({"and", "or", "not", "if", "else", "in"})
_LEADING_NOT = "not\n"  # See `is_negated_test` and `parse`.
_CLOSING = {"(": ")", "[": "]", "{": "}"}
_JINJA_MESSAGE = re.compile(r"(?:expected token '(.+)', got|unexpected|Expected an expression, got) '(.+)'")
_JINJA_END = "end of print statement"


class _After(Enum):
    """What the previous token was."""

    OPERATOR = auto()  # also the start, and an opening bracket
    MINUS_SIGN = auto()
    VALUE = auto()
    DOT = auto()
    PIPE = auto()
    IS = auto()
    FILTER = auto()
    TEST = auto()  # one that takes an argument


def parse(source: str) -> tuple[nodes.Expr, list[int]]:
    """The tree, and for each of its lines how many characters the literal or the `not` that ends it was written with.

    Jinja2's tree has no node for grouping brackets. Expressions have no calls, so here a `Call` stands for them."""
    widths = [0]  # lines count from 1
    try:
        template = _ENVIRONMENT.parse(f"{{{{ {' '.join(_prepare(source, widths))} }}}}")
    except TemplateSyntaxError as error:
        raise ExpressionError(_reword(error.message or "")) from None
    return cast(nodes.Output, template.body[0]).nodes[0], widths


def inside_brackets(call: nodes.Call) -> nodes.Expr:
    """`(a)` reaches Jinja2 as `(a)()`, or after a test as `none((a))`."""
    return call.args[0] if call.args and isinstance(call.node, nodes.Const) else call.node


def ungrouped(node: nodes.Node) -> nodes.Node:
    while isinstance(node, nodes.Call):
        node = inside_brackets(node)
    return node


def is_negated_test(node: nodes.Node | None) -> bool:
    """`a is not odd` and `not a is odd` have the same tree, so a leading `not` is given a line of its own."""
    return isinstance(node, nodes.Not) and isinstance(node.node, nodes.Test) and node.lineno == node.node.lineno


def _prepare(source: str, widths: list[int]) -> list[str]:
    tokens: list[str] = []
    closers: list[str] = []
    after = _After.OPERATOR
    for string, number, word, symbol in _TOKEN.findall(source):
        if len(closers) > MAX_DEPTH and symbol not in _CLOSING.values():
            raise ExpressionError(f"brackets are nested more than {MAX_DEPTH} deep")
        if symbol:
            after = _add_symbol(symbol, after, tokens, closers)
        elif word == "not" and after is _After.OPERATOR:
            _add_leading_not(tokens, widths)
        elif word:
            after = _add_word(word, after, tokens)
        elif after is _After.DOT and number and not number.isdigit():
            raise ExpressionError(f"expected a key, found `{number[:64]}`")
        elif after is _After.VALUE:
            # Jinja2 would join 'Sat' 'Sun', which hides a missing comma.
            raise ExpressionError(f"expected an operator, found `{(string or number)[:64]}`")
        else:
            line = f"{python_string(string) if string else python_number(number)}\n"
            # Otherwise `a[1]` has the tree of `a.1`, and only the second refers to a key.
            tokens.append(f"({line})()" if number and tokens[-1:] == ["["] else line)
            widths.append(len(string or number))
            after = _After.VALUE
    if closers:
        raise ExpressionError(f"expected `{closers[-1][0]}`, found the end")
    return tokens


def _add_leading_not(tokens: list[str], widths: list[int]) -> None:
    if tokens[-2:] == [_LEADING_NOT, _LEADING_NOT]:
        tokens.pop()  # Three mean the same as one, and each costs the parser a stack frame.
        widths[-2:] = [sum(widths[-2:]) + len(_LEADING_NOT)]
    else:
        tokens.append(_LEADING_NOT)
        widths.append(len(_LEADING_NOT))


def _add_word(word: str, after: _After, tokens: list[str]) -> _After:
    tokens.append(word)
    if after is _After.IS and word == "not":
        return after
    if after is _After.IS and word not in TESTS_WITH_ARGUMENT:
        tokens.append("()")  # Otherwise the `if` of `a is defined if b` is taken as the test's argument.
        return _After.VALUE
    if after is _After.IS:
        return _After.TEST
    if after is _After.PIPE:
        return _After.FILTER
    if after is _After.DOT:
        return _After.VALUE
    if word == "is":
        return _After.IS
    return _After.OPERATOR if word in _WORD_OPERATORS else _After.VALUE


def _add_symbol(symbol: str, after: _After, tokens: list[str], closers: list[str]) -> _After:
    needs_value = after is _After.OPERATOR or after is _After.MINUS_SIGN
    tokens.append(symbol)
    match symbol:
        case ".":
            return _After.DOT
        case "|":
            return _After.PIPE
        case "(" if after is _After.VALUE:
            raise ExpressionError("there are no functions or methods; use a filter, as in `planDate | strftime('%Y')`")
        case "(" if after is _After.TEST:
            # These group one value, which a look-up may follow. Jinja2 would take them as a list of arguments.
            tokens[-1] = "none(("
            closers.append("))")
        case "(" | "[" | "{":
            closers.append(")()" if symbol == "(" and needs_value else _CLOSING[symbol])
        case ")" | "]" | "}":
            if not closers or closers[-1][0] != symbol:
                raise ExpressionError(f"expected {f'`{closers[-1][0]}`' if closers else 'the end'}, found `{symbol}`")
            # The tree would not show that a slice ends with a second colon.
            tokens[-1] = "none " * (tokens[-2:] == [":", "]"]) + closers.pop()
            return _After.VALUE
        case "-" if after is _After.OPERATOR:
            return _After.MINUS_SIGN
        case "+" | "-" | "*" | "**" if needs_value:
            raise ExpressionError(f"expected a value, found `{symbol}`")
        case "'" | '"':
            raise ExpressionError("a quote is not closed")
    return _After.OPERATOR


def _reword(message: str) -> str:
    """Jinja2 speaks of print statements, which users of a condition never see."""
    if not (parts := _JINJA_MESSAGE.fullmatch(message)):
        return re.sub(r" at \d+$", "", message)  # The position is in the prepared text, not in the user's.
    wanted = {None: "a value", _JINJA_END: "an operator or the end", "name": "a name"}.get(parts[1], f"`{parts[1]}`")
    return f"expected {wanted}, found {'the end' if parts[2] == _JINJA_END else f'`{parts[2]}`'}"
