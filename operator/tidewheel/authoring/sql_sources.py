"""Finds the SQL in a Job: in commands, arguments, variables, its ConfigMaps, and the files that it names."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from tidewheel.api.base import Json
from tidewheel.api.manifests import Unreadable, read_text
from tidewheel.authoring.job_settings import containers, objects
from tidewheel.authoring.sql import UNKNOWN, looks_like_sql
from tidewheel.authoring.sql_commands import Role, shell_words, with_roles
from tidewheel.authoring.sql_variables import READ_ELSEWHERE, Variables
from tidewheel.ports.requests import Key, Resource

CONFIG_MAPS = Resource("v1", "configmaps", "ConfigMap")

_SUFFIXES = (".sql", ".hql", ".hiveql", ".q", ".ddl", ".psql", ".pgsql", ".tsql", ".bq")
_MAX_FILE_MIB = 4
_MAX_QUOTING_DEPTH = 3
_DBT_TABLE = re.compile(r"\{\{-?\s*(ref|source)\s*\((.*?)\)\s*-?\}\}", re.DOTALL)
_DBT_THIS = re.compile(r"\{\{-?\s*this\s*-?\}\}")
_DBT_MARKUP = re.compile(r"\{#.*?#\}|\{%-?\s.*?%\}|\{\{-?\s*config\s*\(.*?\)\s*-?\}\}", re.DOTALL)
_HIDING_MARKUP = re.compile(r"\{[{%]-?\s*include\b[^}]*\}+|\{[{%][^}]*\b(?:ref|source)\s*\([^}]*\}+")


class Script(NamedTuple):
    text: str
    model: str | None = None  # the table that dbt makes of it


class Unread(NamedTuple):
    cause: str


class SqlSources:
    """Where SQL is kept outside Jobs."""

    def __init__(self, config_maps: Mapping[Key, Json], files: Iterable[Path]) -> None:
        self._config_maps = config_maps
        self._files: defaultdict[str, list[Path]] = defaultdict(list)
        for file in files:
            self._files[file.name].append(file)

    def scripts(self, namespace: str, spec: Json) -> Iterator[Script | Unread]:
        by_node = {node.get("name"): list(self._of_node(namespace, spec, node)) for node in spec.get("nodes") or [{}]}
        for name, found in by_node.items():
            yield from found
            if not found and any(by_node.values()):
                yield Unread(f"found no SQL in its node {name}")

    def _of_node(self, namespace: str, spec: Json, node: Json) -> Iterator[Script | Unread]:
        given = self._variables(namespace, [spec, node])
        mounted = {
            key: text
            for name in config_maps_of({**spec, "nodes": [node]})
            for key, text in self._data(namespace, name).items()
        }
        commands = [[value] for value in given.values()]
        for container in (container for work in (spec, node) for container in containers(work)):
            commands.append([*_words(container.get("command")), *_words(container.get("args"))])
        variables = Variables(given, (word for words in commands for word in words))
        for words in commands:
            search = _Search(self._files, mounted, variables, _MAX_QUOTING_DEPTH)
            yield from search.in_words(map(variables.substitute, words))

    def _data(self, namespace: str, name: object) -> dict[str, str]:
        data = self._config_maps.get((namespace, str(name)), {}).get("data")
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


@dataclass(frozen=True)
class _Search:
    """Follows one command into its quotes and files."""

    files: Mapping[str, list[Path]]  # by name
    mounted: Mapping[str, str]
    variables: Variables
    depth: int

    def in_words(self, words: Iterable[str]) -> Iterator[Script | Unread]:
        for word, role in with_roles(words):
            if role is Role.DBT_MODELS and not word:
                yield Unread("dbt runs its whole project there; name its models with --select")
            elif role is Role.DBT_MODELS:
                for model in word.split():
                    yield from self._in_file(model if model.endswith(".sql") else f"{model}.sql", role)
            elif word == READ_ELSEWHERE:
                continue
            elif role is not Role.OTHER and word == UNKNOWN:
                yield Unread("its SQL or file is in a variable whose value is not known")
            elif looks_like_sql(word) or (role is Role.SQL and not word.startswith(("$(", "`"))):
                yield Script(word)
            elif len(word.split()) == 1 or role is Role.FILE:
                yield from self._in_file(word.strip(), role)
            elif self.depth:
                found = list(replace(self, depth=self.depth - 1).in_words(shell_words(word.strip("`"))))
                yield from found
                if role is Role.SQL and not found:
                    yield Unread(f"its SQL is what {word} prints")

    def _in_file(self, word: str, role: Role) -> Iterator[Script | Unread]:
        path = PurePosixPath(word)
        is_sql = role is not Role.OTHER or path.suffix.lower() in _SUFFIXES
        text = self.mounted.get(path.name)
        if text is None and is_sql:
            if (file := self._find(path)) is None:
                yield Unread(f"found no single file for {word}; give its ConfigMap, or its folder with --sql")
                return
            try:
                text = read_text(str(file), _MAX_FILE_MIB)
            except Unreadable as error:
                yield Unread(error.message)
        if text is None:
            return
        variables = self.variables.with_those_of(text)
        if is_sql:
            for markup in _HIDING_MARKUP.findall(_DBT_TABLE.sub("", text)):
                yield Unread(f"cannot read `{' '.join(markup.split())}`: templates are not run")
            is_model = role is Role.DBT_MODELS or _DBT_TABLE.search(text)
            yield Script(variables.substitute(_without_dbt(text, path.stem)), path.stem if is_model else None)
        elif self.depth:
            yield from replace(self, variables=variables, depth=self.depth - 1).in_words([variables.substitute(text)])

    def _find(self, path: PurePosixPath) -> Path | None:
        """Of the files with that name, the one whose folders agree furthest with the path in the container."""
        for length in range(len(path.parts), 0, -1):
            found = [file for file in self.files.get(path.name, ()) if file.parts[-length:] == path.parts[-length:]]
            if len(found) == 1:
                return found[0]
        return None


def _without_dbt(text: str, model: str) -> str:
    def table(call: re.Match[str]) -> str:
        names = re.findall(r"""(?:^|,)\s*['"]([^'"]+)['"]\s*(?=,|$)""", call[2])
        return ".".join(names if call[1] == "source" else names[-1:]) or UNKNOWN

    return _DBT_TABLE.sub(table, _DBT_MARKUP.sub("", _DBT_THIS.sub(lambda _: model, text)))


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
