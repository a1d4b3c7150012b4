"""Puts the values of a Job's variables into its commands and SQL."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping

from tidewheel.authoring.sql import UNKNOWN, looks_like_sql

READ_ELSEWHERE = "_sql_"  # stands for a variable whose value is SQL, which is read where it is set

_REFERENCE = re.compile(
    r"\{\{.*?\}\}|\$\{(?:\w+:(?=\w))?(\w+)[^}]*\}|\$\((\w+)\)|\$([A-Za-z_]\w*)"
    r"|(?<=\S ):(?P<quote>\"?)(?P<psql>[A-Za-z_]\w*)(?P=quote)"
)
# In a shell script, after an option such as --hivevar or -v, or in a SET statement; or by psql's or sqlcmd's command.
_ASSIGNMENT = re.compile(
    r"""(?:(?<![\w$-])(?P<name>\w+)=|(?:\\set|:setvar) +(?P<client>\w+) +)(?P<value>"[^"]*"|'[^']*'|[^\s;'"]+)"""
)
_ONE_WORD = re.compile(r"[\w./-]+")


class Variables:
    """Only a variable that is always the same one word, such as a schema's name, has a value here."""

    def __init__(self, given: Mapping[str, str], texts: Iterable[str]) -> None:
        """`texts` may set more of them."""
        self._given, self._texts = given, list(texts)
        self._values: defaultdict[str, set[str]] = defaultdict(set, {name: {value} for name, value in given.items()})
        for found in (found for text in self._texts for found in _ASSIGNMENT.finditer(text)):
            name, value = found["name"] or found["client"], found["value"].strip("'\"")
            if value not in (f"${name}", f"${{{name}}}", f"$({name})"):  # which only passes it on
                self._values[name].add(value)

    def with_those_of(self, text: str) -> "Variables":
        return Variables(self._given, [*self._texts, text])

    def substitute(self, text: str, depth: int = 2) -> str:
        """`depth` is how often a value may name another variable."""

        def value(found: re.Match[str]) -> str:
            values = self._values.get(found[1] or found[2] or found[3] or found["psql"] or "", ())
            if values and all(map(looks_like_sql, values)):
                return READ_ELSEWHERE
            if len(values) == 1 and depth and _ONE_WORD.fullmatch(word := self.substitute(min(values), depth - 1)):
                return word
            return UNKNOWN

        return _REFERENCE.sub(value, text)
