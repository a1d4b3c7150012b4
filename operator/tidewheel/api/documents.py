"""YAML and JSON documents as kubectl reads them: YAML 1.1 without dates or base 60, and with nulls dropped."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import orjson
import yaml

MAX_DEPTH = 100
# The API server takes no larger request, so a document that grows by more is an alias bomb.
MAX_ALIASED_BYTES = 3 << 20

_TOO_DEEP = f"nested more than {MAX_DEPTH} deep"
_WORDS: dict[str, bool | None] = {
    **{spelling: True for word in ("y", "yes", "true", "on") for spelling in (word, word.title(), word.upper())},
    **{spelling: False for word in ("n", "no", "false", "off") for spelling in (word, word.title(), word.upper())},
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
}
_INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[bB][01]+|0[oO][0-7]+|(?P<octal>0[0-7]*)|[1-9][0-9]{0,19})")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_DOCUMENT_START = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
_NOT_SPACE = re.compile(r"\S")
# Causes of a syntax error that libyaml does not name.
_HINTS = {
    r"^ *\t": "indent with spaces, not tabs",
    "^```": "remove the ``` lines of Markdown",
    "[\xa0\u3000]": "replace the no-break or wide space with a plain one",
}
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}


@dataclass
class Document:
    line: int
    value: Any = None
    error: str | None = None
    item_lines: list[int] = field(default_factory=list)  # where each object of a `kind: List` begins


def parts(text: str) -> list[str]:
    """The text, cut before each `---`."""
    return _DOCUMENT_START.split(text)


def documents(text: str) -> Iterator[Document]:
    """Each is parsed by itself, so that one with an error does not hide the next."""
    line = 1
    for part in parts(text):
        document = _json_documents(part, line) or [_yaml_document(part, line)]
        yield from (each for each in document if each.value is not None or each.error)
        line += part.count("\n")


def _json_documents(text: str, first_line: int) -> list[Document]:
    """Nothing unless all of the text is JSON. As YAML, it could hold neither several values nor "\\ud83d\\ude00"."""
    found: list[Document] = []
    position, line = 0, first_line
    while (start := _NOT_SPACE.search(text, position)) is not None:
        if start[0] != "{":
            return []
        begins = line + text.count("\n", position, start.start())
        try:
            value, end = _JSON.raw_decode(text, start.start())
        except ValueError:
            return []
        except RecursionError:
            return [*found, Document(begins, error=_TOO_DEEP)]
        found.append(Document(begins, error=_TOO_DEEP) if _is_too_deep(value) else Document(begins, value))
        line += text.count("\n", position, end)
        position = end
    return found


def _is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH):
        parts = (part for each in level for part in (each.values() if isinstance(each, dict) else each))
        level = [part for part in parts if isinstance(part, dict | list)]
    return bool(level)


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("duplicate key")  # the YAML reader then finds it too, with its line
    return {key: value for key, value in pairs if value is not None}


_JSON = json.JSONDecoder(object_pairs_hook=_json_object)


def _yaml_document(text: str, first_line: int) -> Document:
    builder = _Builder(text, first_line)
    try:
        return builder.document()
    except yaml.MarkedYAMLError as error:
        cause = " ".join(filter(None, (error.problem, error.context)))
        index = error.problem_mark.line if error.problem_mark else 0
        near = "\n".join(text.splitlines()[max(index - 1, 0) : index + 1])
        hint = next((f"; {fix}" for pattern, fix in _HINTS.items() if re.search(pattern, near, re.MULTILINE)), "")
        return Document(first_line + index, error=f"not valid YAML: {cause}{hint}")
    except yaml.reader.ReaderError as error:
        line = first_line + text.encode().count(b"\n", 0, error.position)
        return Document(line, error=f"not valid YAML: {error.reason}")
    except ValueError as error:
        return Document(builder.line(), error=str(error))


@lru_cache(maxsize=4096)
def _plain_scalar(text: str) -> Any:
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    if _NOT_FINITE.fullmatch(text):
        raise ValueError(f"{text} is not a number that Kubernetes can store; put it in quotes")
    digits = text.replace("_", "")
    if (whole := _INTEGER.fullmatch(digits)) and -(2**63) <= (
        number := int(digits, 8 if whole["octal"] else 0)
    ) < 2**64:
        return number
    if _FLOAT.fullmatch(digits) and math.isfinite(real := float(digits)):
        return int(real) if real.is_integer() and abs(real) < 2**63 else real
    return text


class _Builder:
    """Builds values straight from libyaml's events, several times faster than PyYAML's nodes and constructors."""

    def __init__(self, text: str, first_line: int) -> None:
        self._next_event = yaml.CBaseLoader(text).get_event
        self._first_line = first_line
        self._event: Any = None
        self._anchors: dict[str, Any] = {}
        self._aliased_bytes = 0
        self._item_lines: list[int] = []

    def line(self) -> int:
        return self._first_line + int(self._event.start_mark.line)

    def _advance(self, end: type[yaml.Event]) -> bool:
        self._event = self._next_event()
        return type(self._event) is not end

    def document(self) -> Document:
        self._next_event()
        if not self._advance(yaml.StreamEndEvent):
            return Document(self._first_line)
        self._advance(yaml.DocumentEndEvent)
        document = Document(self.line(), self._value(0), item_lines=self._item_lines)
        while self._advance(yaml.StreamEndEvent):  # text after the value is an error, which only reading on finds
            if type(self._event) is yaml.DocumentStartEvent:
                raise ValueError("kubectl does not see the --- here; save the file with LF or CRLF line ends")
        return document

    def _value(self, depth: int, are_items: bool = False) -> Any:
        event = self._event
        kind = type(event)
        if kind is yaml.ScalarEvent:
            is_plain = event.tag in _TYPED_TAGS if event.tag else not event.style
            value = _plain_scalar(event.value) if is_plain else event.value
        elif kind is yaml.AliasEvent:
            return self._alias(event.anchor)
        elif depth >= MAX_DEPTH:
            raise ValueError(_TOO_DEEP)
        elif kind is yaml.MappingStartEvent:
            value = self._mapping(depth + 1)
        else:
            value = []
            while self._advance(yaml.SequenceEndEvent):
                if are_items:
                    self._item_lines.append(self.line())
                value.append(self._value(depth + 1))
        if event.anchor:
            self._anchors[event.anchor] = value
        return value

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        written = set()
        while self._advance(yaml.MappingEndEvent):
            key = self._value(depth)
            if type(key) is not str:
                if not isinstance(key, int | float):
                    raise ValueError("a key must be text; put a value that starts with {{ in quotes")
                key = json.dumps(key)
            is_merge = key == "<<" and not getattr(self._event, "style", None)
            if key in written and not is_merge:
                raise ValueError(f"the key {key!r} appears twice")
            written.add(key)
            self._event = self._next_event()
            value = self._value(depth, depth == 1 and key == "items")
            if is_merge:
                mapping.update(_merged(value))
            elif value is None:
                mapping.pop(key, None)
            else:
                mapping[key] = value
        return mapping

    def _alias(self, anchor: str) -> Any:
        if anchor not in self._anchors:
            raise ValueError(f"*{anchor} names no complete &{anchor} earlier in this document")
        try:
            encoded = orjson.dumps(self._anchors[anchor])
        except orjson.JSONEncodeError:
            raise ValueError(f"*{anchor} is nested too deep") from None
        self._aliased_bytes += len(encoded)
        if self._aliased_bytes > MAX_ALIASED_BYTES:
            raise ValueError("aliases expand this document beyond 3 MiB")
        return orjson.loads(encoded)


def _merged(sources: Any) -> dict[str, Any]:
    maps = sources if isinstance(sources, list) else [sources]
    if not all(isinstance(each, dict) for each in maps):
        raise ValueError("<< takes a map or a list of maps")
    return {key: value for each in reversed(maps) for key, value in each.items()}


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # PyYAML quotes what it would itself misread; kubectl also reads y, 1e3, 08 and 0o7 as other than text.
        misread = _NOT_FINITE.fullmatch(data) or _plain_scalar(data) != data
        return self.represent_scalar("tag:yaml.org,2002:str", data, '"' if misread else "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)
_Dumper.add_multi_representer(str, lambda dumper, member: dumper.represent_str(str(member)))


def dump_yaml(documents: Iterable[Any]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
