"""Text and numbers as users write them, and the same values in Python's notation, which Jinja2 reads."""

import re

from tidewheel.periods.expressions.scope import ExpressionError
from tidewheel.periods.expressions.values import INTEGERS

STRING = r"'(?:[^'\\]|\\.)*'" + r'|"(?:[^"\\]|\\.)*"'
# After a dot, digits are an index: `rows.0.1` holds no fraction.
NUMBER = r"(?<=\.)[0-9]+|[0-9][0-9_]*(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"

_ESCAPE = re.compile(r"\\(u[+0-9a-fA-F][0-9a-fA-F]{3}|x[+0-9a-fA-F][0-9a-fA-F]|[0-7]{1,3}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "/": "/", "\\": "\\", "'": "'", '"': '"'}


def python_string(literal: str) -> str:
    text = literal[1:-1]
    if "\\" in text:
        try:
            # The round trip joins the two halves of a pair such as \ud83d\ude00.
            text = _ESCAPE.sub(_unescape, text).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise ExpressionError("a \\u escape is only half of a character") from None
    return ascii(text)


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    if code[0] in "ux" and len(code) > 1:
        return chr(int(code[1:], 16))
    if code[0] in "01234567" and int(code, 8) < 256:
        return chr(int(code, 8))
    if code[0] in "ux01234567":
        raise ExpressionError(f"{escape[0]} is not a valid escape; for a backslash write \\\\")
    return _ESCAPED.get(code, escape[0])


def python_number(literal: str) -> str:
    if literal.endswith("_"):
        raise ExpressionError("a number cannot end with `_`")
    digits = literal.replace("_", "")
    if not digits.isdigit():
        return digits
    if int(digits) not in INTEGERS:
        raise ExpressionError("the number is too large")
    return str(int(digits))
