"""Reads a holiday list from CSV text, with or without a header, a title above it or remarks below."""

import csv
import io
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from tidewheel.api.base import Invalid
from tidewheel.authoring.date_formats import dates_in, order_shown_by, read_date, tidy
from tidewheel.authoring.holiday_list import WORKDAY, Entry

_REASON = "InvalidHolidayList"
# Headers, in lower case and without spaces or punctuation.
_FIRST = re.compile(r"(holiday)?dates?|datum|日期|(date)?(from|start|begin|first)(date|day)?|von|开始(日期|时间)?")
_LAST = re.compile(r"(date)?(to|end|until|last|through)(date|day)?|bis|结束(日期|时间)?")
_IS_OFF = re.compile(r"(is)?(holiday|off|offday|dayoff|closed)|是否(放假|节假日|休息)")
_IS_WORKED = re.compile(r"(is)?(work(ing)?(day)?|businessday|open)|是否(上班|工作日)")
_ANSWERS = dict.fromkeys(("true", "yes", "y", "1", "是"), True) | dict.fromkeys(("false", "no", "n", "0", "否"), False)


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, index: int | None) -> str:
        return self.cells[index] if index is not None and index < len(self.cells) else ""

    @property
    def date_columns(self) -> list[int]:
        return [index for index, cell in enumerate(self.cells) if dates_in(cell)]

    @property
    def as_headers(self) -> list[str]:
        return [_header(cell) for cell in self.cells]


def _header(cell: str) -> str:
    return re.sub(r"\(.*\)|[\W_]", "", cell.lower())


@dataclass
class CsvReader:
    order: str | None
    column: str | None
    notes: list[str] = field(default_factory=list)

    def entries(self, text: str) -> list[Entry]:
        headers, rows = self._split(_rows(text))
        first, last = self._columns(headers, rows)
        written = {
            row.line: [text for index in (first, last) for text in dates_in(row.cell(index), numbers_too=bool(headers))]
            for row in rows
        }
        order = self.order or order_shown_by(text for texts in written.values() for text in texts)
        end = max((line for line, texts in written.items() if texts), default=0)
        found = []
        for row in rows:
            if headers and row.as_headers == headers:
                continue
            if _is_remark(row, first, is_below=0 < end < row.line):
                self.notes.append(f"line {row.line} has no date and is left out: {' '.join(row.cells).strip()}")
                continue
            try:
                for index in (first, last) if row.cell(last) else (first,):
                    if not dates_in(row.cell(index), numbers_too=bool(headers)):
                        raise ValueError(f"{row.cell(index)!r} is not a date; write one such as 2027-01-05")
                days = [read_date(text, order) for text in written[row.line]]
                if days[0] > days[-1]:
                    raise ValueError(f"the range from {days[0]} to {days[-1]} ends before it begins")
            except ValueError as error:
                raise Invalid(_REASON, f"line {row.line}: {error}") from None
            found.append(Entry(days[0], days[-1], _is_workday(headers, row), " ".join(row.cells)))
        return found

    def _names_dates(self, header: str) -> bool:
        return header == _header(self.column) if self.column else bool(_FIRST.fullmatch(header))

    def _split(self, rows: list[_Row]) -> tuple[list[str], list[_Row]]:
        """The header, and the rows below it."""
        for index, row in enumerate(rows):
            if not row.date_columns and any(map(self._names_dates, row.as_headers)):
                return row.as_headers, rows[index + 1 :]
        if self.column:
            raise Invalid(_REASON, f"no column is headed {self.column!r}; correct --column")
        start = next((index for index, row in enumerate(rows) if row.date_columns), None)
        if start is None:
            raise Invalid(_REASON, "holds no date; write one such as 2027-01-05 on each line")
        # What stands above the first date is a header or a title, unless it is a malformed date.
        column = rows[start].date_columns[0]
        while start and re.match(r"\d+[-./]\w+[-./]|\d\d?[-./]\d", rows[start - 1].cell(column)):
            start -= 1
        return rows[start - 1].as_headers if start else [], rows[start:]

    def _columns(self, headers: list[str], rows: list[_Row]) -> tuple[int, int | None]:
        """Of each entry's first day and, if there is one, of its last."""
        dated = sorted({index for row in rows for index in row.date_columns})
        named = [index for index, header in enumerate(headers) if self._names_dates(header)]
        last = next((index for index, header in enumerate(headers) if _LAST.fullmatch(header)), None)
        first = next(iter(named or dated))
        others = [index for index in dated if index not in (first, last)]
        if others and not self.column:
            which = " and ".join(str(index + 1) for index in sorted([first, *others]))
            raise Invalid(_REASON, f"columns {which} hold dates; choose one with --column, or head them From and To")
        return first, last if last != first else None


def _rows(text: str) -> list[_Row]:
    def read(delimiter: str) -> list[_Row]:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
        rows = [_Row(reader.line_num, [tidy(cell) for cell in cells]) for cells in reader]
        return [row for row in rows if any(row.cells) and not re.match(r"#[^#]*\w", row.cells[0])]

    readings, failure = [], None
    for delimiter in ",;\t|":
        try:
            readings.append(read(delimiter))
        except csv.Error as error:
            failure = failure or error
    # The delimiter is the one that leaves the most dates in cells of their own.
    best = max(readings, key=lambda rows: sum(len(row.date_columns) for row in rows), default=[])
    if failure and not any(row.date_columns for row in best):
        raise Invalid(_REASON, f"is not valid CSV: {failure}; check its quotes")
    return best


def _is_remark(row: _Row, column: int, *, is_below: bool) -> bool:
    """A total or a footnote below the list."""
    cell = row.cell(column)
    if cell:
        return is_below and not cell[0].isdecimal() and (len(set(row.cells) - {""}) == 1 or "total" in cell.lower())
    return is_below and (len(set(row.cells) - {""}) == 1 or "total" in " ".join(row.cells).lower())


def _is_workday(headers: list[str], row: _Row) -> bool:
    for header, cell in zip(headers, row.cells, strict=False):
        answer = _ANSWERS.get(cell.lower())
        if answer is not None and (_IS_OFF.fullmatch(header) or _IS_WORKED.fullmatch(header)):
            return answer != bool(_IS_OFF.fullmatch(header))
    return any(map(WORKDAY.search, row.cells))
