"""Reads a holiday list from CSV text, with or without a header, a title above it or remarks below."""

import csv
import io
import re
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

from tidewheel.authoring.date_formats import dates_in, order_shown_by, read_date, tidy
from tidewheel.authoring.holiday_kinds import MIDNIGHT, classify, read_mark
from tidewheel.authoring.holiday_list import MAX_DAYS, Entry, InvalidList, Mark, days_of, stretches, within_limit

# Headers, in lower case and without spaces or punctuation.
_FIRST = re.compile(r"(holiday)?dates?|datum|日[期付]|(date)?(from|start|begin|first)(date|day)?|von|开始(日期|时间)?")
_LAST = re.compile(r"(date)?(to|end|until|last|through)(date|day)?|bis|结束(日期|时间)?")
_IS_OFF = re.compile(r"(is)?(holiday|off|offday|dayoff|closed)|是否(放假|节假日|休息)")
_IS_WORKED = re.compile(r"(is)?(work(ing)?(day)?|businessday|open)|是否(上班|工作日)")
_KIND = re.compile(
    r".*(types?|kind|category|categories|status)|class|scope|typ|art|kategorie|tipo|тип|.*([类類][型别別]|区分|種別|구분)"
    r"|(country|countries|state|province|region|subdivision|county|counties|market|exchange)(s|code|name)?|bundesland"
    r"|(division|jurisdiction|territory|canton|location)s?|zone|地[区區]"
    r"|(is)?(early|half).*|(trading|market|opening)?hours|clos(e|ing)time"
)
_ANSWERS = dict.fromkeys(("true", "yes", "y", "1", "是"), True) | dict.fromkeys(("false", "no", "n", "0", "否"), False)
_LONGEST_WORKING_STRETCH_DAYS = 13
_DAY = timedelta(days=1)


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
    end_dates: str | None
    notes: list[str] = field(default_factory=list)

    def entries(self, text: str) -> list[Entry]:
        if max(text.count("\n"), text.count("\r")) > MAX_DAYS:
            raise InvalidList(f"has more than the limit of {MAX_DAYS:,} lines; drop some years")
        headers, rows = self._split(_rows(text))
        columns = _Meanings(headers, rows)
        first, last = self._columns(headers, rows)
        written = {
            row.line: [text for index in (first, last) for text in dates_in(row.cell(index), numbers_too=bool(headers))]
            for row in rows
        }
        order = self.order or order_shown_by(text for texts in written.values() for text in texts)
        end = max((line for line, texts in written.items() if texts), default=0)
        end_time = headers.index("endtime") if "endtime" in headers else None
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
                _refuse_other_workdays(row, days[0])
            except ValueError as error:
                raise InvalidList(f"line {row.line}: {error}") from None
            # Outlook ends a whole day at the midnight after it.
            if self.end_dates == "exclusive" or (not self.end_dates and re.fullmatch(MIDNIGHT, row.cell(end_time))):
                days[-1] = days[-1] - _DAY if days[-1] > days[0] else days[0]
            found.append(Entry(days[0], days[-1], *columns.describe(row), " ".join(row.cells)))
        if last is not None and not self.end_dates and _may_end_on_the_day_after(found):
            raise InvalidList(
                "no entry ends on its first day, so the end dates may not be days off; "
                "give --end-dates inclusive if they are, or exclusive"
            )
        return _without_ordinary_days(within_limit(found)) if columns.tells_only_holidays else found

    def _names_dates(self, header: str) -> bool:
        return header == _header(self.column) if self.column else bool(_FIRST.fullmatch(header))

    def _split(self, rows: list[_Row]) -> tuple[list[str], list[_Row]]:
        """The header, and the rows below it."""
        for index, row in enumerate(rows):
            if not row.date_columns and any(map(self._names_dates, row.as_headers)):
                return row.as_headers, rows[index + 1 :]
        if self.column:
            raise InvalidList(f"no column is headed {self.column!r}; correct --column")
        start = next((index for index, row in enumerate(rows) if row.date_columns), None)
        if start is None:
            raise InvalidList("holds no date; write one such as 2027-01-05 on each line")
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
            raise InvalidList(f"columns {which} hold dates; choose one with --column, or head them From and To")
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
        raise InvalidList(f"is not valid CSV: {failure}; check its quotes")
    return best


def _refuse_other_workdays(row: _Row, day: date) -> None:
    """China's notices name a holiday's make-up workdays beside it, which must not make the holiday one."""
    for cell in row.cells:
        said = re.search(r"(\d+)月(\d+)日.*[补補上]班", cell)
        if said and (int(said[1]), int(said[2])) != (day.month, day.day):
            raise ValueError(f"{cell!r} names other days as workdays; move each to a line of its own, with 补班")


def _may_end_on_the_day_after(entries: list[Entry]) -> bool:
    lengths = [(entry.last - entry.first).days for entry in entries]
    return 0 not in lengths and lengths.count(1) > max(1, len(lengths) / 2)


def _is_remark(row: _Row, column: int, *, is_below: bool) -> bool:
    """A total or a footnote below the list."""
    cell = row.cell(column)
    if cell:
        return is_below and not cell[0].isdecimal() and (len(set(row.cells) - {""}) == 1 or "total" in cell.lower())
    return is_below and (len(set(row.cells) - {""}) == 1 or "total" in " ".join(row.cells).lower())


class _Meanings:
    """The columns that say what kind of day an entry is."""

    def __init__(self, headers: list[str], rows: list[_Row]) -> None:
        self._headers = headers
        # A column headed Holiday may as well hold names.
        self._flags = [
            index
            for index, header in enumerate(headers)
            if (_IS_OFF.fullmatch(header) or _IS_WORKED.fullmatch(header))
            and any(row.cell(index).lower() in _ANSWERS for row in rows)
        ]
        self._labels = [index for index, header in enumerate(headers) if _KIND.fullmatch(header)]
        # Where one says whether the day is worked, that beats one that says whether it is a holiday.
        self._flags.sort(key=lambda index: headers[index].endswith("holiday"))
        self.tells_only_holidays = bool(self._flags) and headers[self._flags[0]].endswith("holiday")

    def describe(self, row: _Row) -> tuple[str, str, Mark]:
        """Its name, kind and mark."""
        labels = [row.cell(index) for index in self._labels]
        name = max((cell for cell in row.cells if cell not in labels and not dates_in(cell)), key=len, default="")
        mark = read_mark(row.cells)
        for index in self._flags[:1]:
            header, answer = self._headers[index], _ANSWERS.get(row.cell(index).lower())
            if answer is not None:
                mark = Mark.OFF if answer == bool(_IS_OFF.fullmatch(header)) else Mark.WORKED
            elif mark is Mark.NONE:
                mark = Mark.DOUBTFUL
            labels.insert(0, f"{header}={row.cell(index)}")
        return name, *classify(labels, row.cells, mark)


def _without_ordinary_days(entries: list[Entry]) -> list[Entry]:
    """In a list of every date, "not a holiday" also stands beside weekends, and does not make them working days."""
    worked = stretches(days_of(entry for entry in entries if entry.mark is Mark.WORKED))
    if all((last - first).days < _LONGEST_WORKING_STRETCH_DAYS for first, last in worked):
        return entries
    return [entry._replace(mark=Mark.ORDINARY) if entry.mark is Mark.WORKED else entry for entry in entries]
