"""Finds the SQL in a Job: in commands, arguments, variables, its ConfigMaps, and the .sql files that it names."""

import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from tidewheel.api.base import Json
from tidewheel.api.manifests import read_text
from tidewheel.authoring.job_settings import containers, objects
from tidewheel.ports.requests import Key, Resource

CONFIG_MAPS = Resource("v1", "configmaps", "ConfigMap")

_STATEMENT = re.compile(
    r"(?:\s|--[^\n]*+|/\*.*?\*/)*+\(?(?:"
    r"(?:insert|replace|merge)\s+(?:into|overwrite|ignore|or)\b|(?:select|with)\s.*\bfrom\b|delete\s+from\b"
    r"|update\s.*\bset\b|(?:create|drop|alter)\s+(?:\w+\s+){0,3}(?:table|view)\b|truncate\s+(?!-)|load\s+data\b"
    r"|copy\s.*\b(?:from|to)\b|from\s.*\binsert\b|(?:use\s|set\s+(?!-)|begin\b)[^;]*;.*\b(?:from|into|table)\b)",
    re.IGNORECASE | re.DOTALL,
)
_HERE_DOCUMENT = re.compile(r"<<-?\s*(['\"]?)(\w+)\1[^\n]*\n(.*?)^\s*\2\s*$", re.DOTALL | re.MULTILINE)
_VARIABLE = re.compile(r"\{\{.*?\}\}|\$\{(?:\w+:(?=\w))?(\w+)[^}]*\}|\$\((\w+)\)|\$([A-Za-z_]\w*)")
_OPTION = re.compile(r"^--?[\w-]+=")
_PLACEHOLDER = "_x_"  # stands for what differs from run to run, also within a table's name
_MAX_QUOTING_DEPTH = 3


@dataclass
class SqlSources:
    """Where SQL is kept outside Jobs."""

    config_maps: Mapping[Key, Json]
    files: list[Path]
    missing: list[str] = field(default_factory=list)  # for the Job last read

    def scripts(self, namespace: str, spec: Json) -> Iterator[str]:
        self.missing = []
        for node in spec.get("nodes") or [{}]:
            works = [spec, node]
            variables = self._variables(namespace, works)
            mounted = {
                key: text
                for name in config_maps_of({**spec, "nodes": [node]})
                for key, text in self._data(namespace, name).items()
            }
            texts = list(variables.values())
            for container in (container for work in works for container in containers(work)):
                texts += (word for name in ("command", "args") for word in _words(container.get(name)))
            for text in texts:
                yield from self._within(_substitute(text, variables), variables, mounted, _MAX_QUOTING_DEPTH)

    def _data(self, namespace: str, name: object) -> dict[str, str]:
        data = self.config_maps.get((namespace, str(name)), {}).get("data")
        return {key: text for key, text in data.items() if isinstance(text, str)} if isinstance(data, dict) else {}

    def _variables(self, namespace: str, works: list[Json]) -> dict[str, str]:
        variables: dict[str, Any] = {}
        for container in (container for work in works for container in containers(work)):
            for source in objects(container, "envFrom"):
                variables |= self._data(namespace, _at(source, "configMapRef", "name"))
            for variable in objects(container, "env"):
                reference = _at(variable, "valueFrom", "configMapKeyRef")
                stored = self._data(namespace, _at(reference, "name")).get(str(_at(reference, "key")))
                variables[str(variable.get("name"))] = variable.get("value", stored)
        for work in works:
            variables |= work.get("parameters", {})
        return {name: value for name, value in variables.items() if isinstance(value, str)}

    def _within(self, text: str, variables: dict[str, str], mounted: dict[str, str], depth: int) -> Iterator[str]:
        text = _OPTION.sub("", text)
        if _STATEMENT.match(text):
            yield text
        elif len(text.split()) == 1:
            if (content := self._file(text.strip(), mounted)) is None:
                return
            if text.strip().endswith(".sql"):
                yield _substitute(content, variables)
            elif depth:
                yield from self._within(_substitute(content, variables), variables, mounted, depth - 1)
        elif depth:
            documents = [found[3] for found in _HERE_DOCUMENT.finditer(text)]
            for word in (*documents, *_shell_words(_HERE_DOCUMENT.sub("\n", text))):
                yield from self._within(word, variables, mounted, depth - 1)

    def _file(self, word: str, mounted: dict[str, str]) -> str | None:
        path = PurePosixPath(word)
        if path.name in mounted or path.suffix != ".sql":
            return mounted.get(path.name)
        # Of the files with that name, the one whose folders agree furthest with the path in the container.
        for length in range(len(path.parts), 0, -1):
            found = [file for file in self.files if file.parts[-length:] == path.parts[-length:]]
            if len(found) == 1:
                return read_text(str(found[0]))
        self.missing.append(word)
        return None


def config_maps_of(value: Any) -> Iterator[str]:
    """The names of the ConfigMaps that a spec mounts or takes variables from."""
    for key, part in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        if key in ("configMap", "configMapRef", "configMapKeyRef") and isinstance(name := _at(part, "name"), str):
            yield name
        else:
            yield from config_maps_of(part)


def _at(value: Any, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _words(value: Any) -> list[str]:
    return [word for word in value if isinstance(word, str)] if isinstance(value, list) else []


def _shell_words(script: str) -> list[str]:
    lexer = shlex.shlex(script.replace("\\\n", ""), posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = []
    try:
        for word in lexer:
            words.append(word)
    except ValueError:  # an open quote: it is no shell script from there on
        pass
    return words


def _substitute(text: str, variables: dict[str, str]) -> str:
    """Puts in the variables that are one fixed word, such as a schema's name."""

    def value(found: re.Match[str]) -> str:
        fixed = variables.get(found[1] or found[2] or found[3] or "", "")
        return fixed if re.fullmatch(r"[\w./-]+", fixed) else _PLACEHOLDER

    return _VARIABLE.sub(value, text)
