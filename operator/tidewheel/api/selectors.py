"""Label selectors, read as kubectl reads them."""

import re
from collections.abc import Callable, Mapping

from tidewheel.api.base import Invalid

Labels = Mapping[str, str]

_KEY, _VALUE = r"[A-Za-z0-9][-\w./]*", r"[-\w.]*"
_TERM = re.compile(
    rf"!\s*(?P<absent>{_KEY})|(?P<key>{_KEY})(?:\s*(?P<sign>==|!=|=)\s*(?P<value>{_VALUE})"
    rf"|\s+(?P<word>in|notin)\s*\((?P<values>[-\w.,\s]*)\))?",
    re.ASCII,
)
_COMMA_BETWEEN_TERMS = re.compile(r",(?![^(]*\))")


def matcher(selector: str | None) -> Callable[[Labels], bool]:
    terms = [] if selector is None else [_term(text.strip()) for text in _COMMA_BETWEEN_TERMS.split(selector)]
    return lambda found: all(term(found) for term in terms)


def _term(text: str) -> Callable[[Labels], bool]:
    if not (term := _TERM.fullmatch(text)):
        forms = "key=value, key!=value, 'key in (a,b)', 'key notin (a,b)', key or !key"
        raise Invalid("InvalidSelector", f"selector: cannot read {text!r}; write {forms}")
    if term["absent"]:
        return lambda found: term["absent"] not in found
    if not (operator := term["sign"] or term["word"]):
        return lambda found: term["key"] in found
    values = {term["value"]} if term["sign"] else {value.strip() for value in term["values"].split(",")}
    return lambda found: (found.get(term["key"]) in values) != (operator in ("!=", "notin"))
