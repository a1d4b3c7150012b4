"""What the words of a command line are to the SQL client that it runs."""

import re
import shlex
from collections.abc import Iterable, Iterator
from enum import Enum, auto


class Role(Enum):
    OTHER = auto()
    SQL = auto()
    FILE = auto()
    DBT_MODELS = auto()


def _options(sql: str, file: str) -> dict[str, Role]:
    return dict.fromkeys(sql.split(), Role.SQL) | dict.fromkeys(file.split(), Role.FILE)


_DBT = dict.fromkeys(("-s", "--select", "-m", "--models"), Role.DBT_MODELS)
_CLIENTS = {
    **dict.fromkeys(("hive", "beeline", "spark-sql"), _options("-e", "-f -i")),
    **dict.fromkeys(("mysql", "mariadb"), _options("-e --execute", "<")),
    **dict.fromkeys(("trino", "presto"), _options("--execute", "-f --file")),
    "psql": _options("-c --command", "-f --file <"),
    "sqlcmd": _options("-Q -q", "-i"),
    "impala-shell": _options("-q --query", "-f --query_file"),
    "clickhouse-client": _options("-q --query", "--queries-file <"),
    "snowsql": _options("-q --query", "-f --filename"),
    "dbt run": _DBT,
    "dbt build": _DBT,
}
_SEPARATORS = (";", "&&", "||", "|", "&", "\n")
_HERE_DOCUMENT = re.compile(r"<<-?\s*(['\"]?)(\w+)\1[^\n]*\n(.*?)^\s*\2\s*$", re.DOTALL | re.MULTILINE)
_NAMED_VALUE = re.compile(r"([\w-]+)=(.*)", re.DOTALL)


def with_roles(words: Iterable[str]) -> Iterator[tuple[str, Role]]:
    """Of `NAME=VALUE` and `--option=VALUE`, only the value. A dbt command that selects nothing gives no models."""
    options: dict[str, Role] = {}
    role, previous, selects = Role.OTHER, "", False
    for word in (*words, ";"):
        selects |= word.partition("=")[0] in options
        if (named := _NAMED_VALUE.fullmatch(word)) and role is not Role.SQL:
            yield named[2], options.get(named[1], Role.OTHER)
            role = Role.OTHER
        elif word.strip("\n") in ("", *_SEPARATORS):
            if options is _DBT and not selects:
                yield "", Role.DBT_MODELS
            options, role, selects = {}, Role.OTHER, False
        elif word in options or re.fullmatch(r"--?\w[\w-]*", word):
            role = options.get(word, Role.OTHER)
        else:
            yield word, role
            name = word.rpartition("/")[2]
            options = options or _CLIENTS.get(name) or _CLIENTS.get(f"{previous} {name}", {})
            previous = name
            role = role if role is Role.DBT_MODELS else Role.OTHER  # --select takes any number


def shell_words(script: str) -> list[str]:
    """Its here-documents, and then its words. The end of a line is a word too."""
    words = [word for found in _HERE_DOCUMENT.finditer(script) for word in (found[3], ";")]
    commands = re.sub(r"(?m)^\s*#.*", "", _HERE_DOCUMENT.sub("\n", script)).replace("\\\n", "")
    commands = commands.replace("$#", "$0").replace("${#", "${")  # shlex would take these for a comment
    lexer = shlex.shlex(commands, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split = " \t\r", True
    try:
        for word in lexer:
            words.append(word)
    except ValueError:  # an open quote: it is no shell script from there on
        pass
    return words
