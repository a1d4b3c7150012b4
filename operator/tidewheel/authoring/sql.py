"""The tables that SQL reads and writes."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import ParseError, SqlglotError, TokenError

from tidewheel.api.base import Invalid

Table = tuple[str, ...]  # the parts of its name, in lower case

UNKNOWN = "__x__"  # stands for a variable without a fixed value, also within a table's name

_STATEMENT = re.compile(
    r"(?:\s|--[^\n]*+|/\*.*?\*/)*+\(?(?:"
    r"(?:insert|replace|merge)\s+(?:into|overwrite|ignore|or)\b|(?:select|with)\s.*\bfrom\b|delete\s+from\b"
    r"|update\s.*\bset\b|(?:create|drop|alter)\s+(?:\w+\s+){0,3}(?:table|view)\b|truncate\s+(?!-)|load\s+data\b"
    r"|\\?copy\s.*\b(?:from|to)\b|from\s.*\binsert\b|call\s+[\w.]+\s*\(|refresh\s+materialized\b"
    r"|(?:use\s|set\s+(?!-)|\\set\s|begin\b|declare\s+(?!-))[^;]*;.*\b(?:from|into|table)\b)",
    re.IGNORECASE | re.DOTALL,
)
# Lines that the client handles itself. The first kind ends a statement, and the second has no semicolon of its own.
_BATCH_END = re.compile(r"^[ \t]*(?:go(?:[ \t]+\d+)?|\\g\w*)[ \t\r]*$", re.IGNORECASE | re.MULTILINE)
_CLIENT_COMMAND = re.compile(r"^[ \t]*(?:\\([a-z!]\w*)|:(r|setvar|on)\b)(.*)", re.IGNORECASE | re.MULTILINE)
_MORE_STATEMENTS = re.compile(r"\n|\b(?:select|insert|update|delete|merge|exec|execute)\s", re.IGNORECASE)
_RUN_OTHER_SQL = ("i", "ir", "include", "include_relative", "r", "!", "gexec")
_WRITERS = (exp.Insert, exp.Create, exp.Merge, exp.Update, exp.Delete, exp.LoadData, exp.Alter, exp.Into)
_RENAMES = (exp.AlterRename, exp.SwapTable)
# These name a table without needing or making its rows.
_HOUSEKEEPING = (exp.Drop, exp.Analyze, exp.Grant, exp.Describe, exp.Comment, exp.Refresh)

logging.getLogger("sqlglot").setLevel(logging.ERROR)  # what it cannot read is reported here


def check_dialect(dialect: str | None) -> None:
    try:
        sqlglot.Dialect.get_or_raise(dialect)
    except ValueError as error:
        raise Invalid("InvalidDialect", f"--dialect: {error}") from None


def looks_like_sql(text: str) -> bool:
    return bool(_STATEMENT.match(text))


@dataclass
class Tables:
    reads: set[Table] = field(default_factory=set)
    writes: set[Table] = field(default_factory=set)
    temporary: set[Table] = field(default_factory=set)
    unread: list[str] = field(default_factory=list)  # each statement that was passed over, and why

    def add(self, script: str, dialect: str | None) -> None:
        """A statement that cannot be read does not hide the others."""
        reader = sqlglot.Dialect.get_or_raise(dialect)
        hint = "" if dialect else "; name its dialect with --dialect"
        schema: Table = ()
        for text, tokens in self._statements(_CLIENT_COMMAND.sub(self._client_command, script), reader):
            written = text[tokens[0].start : tokens[-1].end + 1]
            try:
                statements = reader.parser().parse(tokens, text)
            except (SqlglotError, RecursionError) as error:
                self._pass_over(written, _cause(error) + hint)
                continue
            for statement in filter(None, statements):
                if isinstance(statement, exp.Use):
                    schema = _name(statement.this, ())
                elif _is_opaque(statement):
                    shown = statement.sql() if isinstance(statement, exp.Command) else written
                    self._pass_over(shown, f"it does not show its tables{hint}")
                elif not isinstance(statement, _HOUSEKEEPING):
                    self._add_statement(statement, schema, written)

    def _pass_over(self, statement: str, cause: str) -> None:
        self.unread.append(f"`{_beginning(statement)}`: {cause}")

    def _client_command(self, line: re.Match[str]) -> str:
        command = (line[1] or line[2]).lower()
        if command in _RUN_OTHER_SQL:
            self._pass_over(line[0], "an included file or command is not followed")
        return f";copy{line[3]};" if command == "copy" else ";"

    def _statements(self, script: str, reader: sqlglot.Dialect) -> Iterator[tuple[str, list[Any]]]:
        """The tokens of each, with the text that their positions refer to."""
        script = _BATCH_END.sub(";", script)
        try:
            tokens = reader.tokenize(script)
        except TokenError:
            parts = re.split(r";[ \t\r]*\n", script)
            if len(parts) == 1:
                self._pass_over(script, "a quote or comment is not closed")
            else:
                yield from (statement for part in parts for statement in self._statements(part, reader))
            return
        for is_end, group in groupby(tokens, key=lambda token: token.token_type is sqlglot.TokenType.SEMICOLON):
            if not is_end:
                yield script, list(group)

    def _add_statement(self, statement: exp.Expr, schema: Table, text: str) -> None:
        targets = [writer.this for writer in statement.find_all(*_WRITERS, *_RENAMES)]
        if isinstance(statement, exp.Update | exp.Delete):  # T-SQL names the target by its alias
            aliases = {each.name.lower() for each in targets if isinstance(each, exp.Table) and not each.db}
            targets += (each for each in statement.find_all(exp.Table) if each.alias.lower() in aliases)
        if isinstance(statement, exp.TruncateTable):
            targets += statement.expressions
        if isinstance(statement, exp.Copy) and statement.args.get("kind"):  # COPY ... FROM
            targets.append(statement.this)
        written = {id(target.this if isinstance(target, exp.Schema) else target) for target in targets}
        named_queries = list(statement.find_all(exp.CTE))
        is_temporary = statement.find(exp.TemporaryProperty) is not None
        has_rows = statement.expression or statement.args.get("clone")
        if isinstance(statement, exp.Create) and not has_rows and not is_temporary:
            return  # readers often make sure that a table exists
        for table in statement.find_all(exp.Table):
            if UNKNOWN in table.name or "*" in table.name or isinstance(table.this, exp.DynamicIdentifier):
                self._pass_over(text, "a table's name is a variable whose value is not known")
            if not isinstance(table.this, exp.Identifier) or table.name == UNKNOWN:  # such as a table function
                continue
            if id(table) in written:
                (self.temporary if is_temporary else self.writes).add(_name(table, schema))
            elif not any(_refers_to(table, query) for query in named_queries):
                self.reads.add(_name(table, schema))


def _refers_to(table: exp.Table, query: exp.CTE) -> bool:
    """A named query is known only after it, so `with orders as (select * from orders)` reads a table."""
    if table.db or table.name.lower() != query.alias.lower():
        return False
    around = table.find_ancestor(exp.CTE)
    if around is None or around.parent is not query.parent:
        return True
    # A query that reads itself is a union, and only some dialects mark it as recursive.
    return isinstance(query.this, exp.Union) if around is query else (around.index or 0) > (query.index or 0)


def _cause(error: Exception) -> str:
    cause: str = error.errors[0]["description"] if isinstance(error, ParseError) and error.errors else "bad syntax"
    return cause.partition(" for <class")[0].partition(" but got")[0]


def _is_opaque(statement: exp.Expr) -> bool:
    """Whether it may use tables that it does not show. Stray words parse as an expression."""
    if isinstance(statement, exp.Command):
        # Without a semicolon, as T-SQL allows, even a harmless command takes in the statements after it.
        has_more = _MORE_STATEMENTS.search(re.sub("'[^']*'", "", statement.text("expression").strip())) is not None
        return has_more or statement.name.upper() not in ("SET", "SHOW", "VACUUM", "MSCK", "ADD", "PRINT")
    if isinstance(statement, exp.Select) and not statement.find(exp.Table):
        return statement.find(exp.Anonymous) is not None  # a function of the user's own
    return isinstance(statement, exp.Condition | exp.Alias) or statement.find(exp.Execute, exp.Command) is not None


def _name(table: exp.Table, schema: Table) -> Table:
    parts = tuple(part.name.lower() for part in table.parts)
    return schema + parts if len(parts) == 1 else parts


def _beginning(script: str) -> str:
    line = " ".join(script.split())
    return line if len(line) <= 50 else f"{line[:50]}..."


def same(one: Table, other: Table) -> bool:
    """A name that leaves out its schema or catalog may be any, and so may one that has a variable there."""
    return all(a == b or UNKNOWN in (a, b) for a, b in zip(reversed(one), reversed(other), strict=False))
