"""Tables as kubectl prints them, JSON and YAML on standard output; remarks on standard error."""

import sys
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

import orjson
from rich.cells import cell_len

from tidewheel.api.documents import dump_yaml
from tidewheel.cli.options import Format

_GAP = "   "
_ROWS_PER_WRITE = 4096


def printable(text: str) -> str:
    """Users' text must not move the cursor, change colours or begin a line of its own."""
    if text.isprintable():
        return text
    return "".join(each if each.isprintable() or each in "\xa0\u3000\u200d" else ascii(each)[1:-1] for each in text)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Each row has a cell for each header. None is an empty cell."""
    table = [[header.upper() for header in headers], *rows]
    columns = [_cells([row[index] for row in table], index < len(headers) - 1) for index in range(len(headers))]
    lines = map(str.rstrip, map(_GAP.join, zip(*columns, strict=True)))
    while batch := list(islice(lines, _ROWS_PER_WRITE)):
        sys.stdout.write("\n".join(batch) + "\n")


def _cells(column: list[object], padded: bool) -> list[str]:
    cells = ["" if cell is None else str(cell) for cell in column]
    whole = "".join(cells)
    if not whole.isprintable():
        cells = list(map(printable, cells))
    if not padded:
        return cells
    if whole.isascii():
        width = max(map(len, cells))
        return [cell.ljust(width) for cell in cells]
    widths = list(map(_width, cells))
    width = max(widths)
    return [cell + " " * (width - used) for cell, used in zip(cells, widths, strict=True)]


@lru_cache(maxsize=4096)
def _width(cell: str) -> int:
    return len(cell) if cell.isascii() else cell_len(cell)


def print_data(data: Any, output: Format) -> None:
    if output == Format.JSON:
        sys.stdout.write(orjson.dumps(data, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE).decode())
    else:
        sys.stdout.write(dump_yaml([data]))


def print_manifests(manifests: Sequence[Any], output: Format | None = None) -> None:
    """In a form that `kubectl apply -f -` takes."""
    if output == Format.JSON:
        print_data({"apiVersion": "v1", "kind": "List", "items": manifests}, output)
    else:
        sys.stdout.write(dump_yaml(manifests))


def print_stderr(text: str) -> None:
    print(printable(text), file=sys.stderr)
