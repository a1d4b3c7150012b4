"""Tells which entries of a holiday list are days off, or that the user must choose."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tidewheel.authoring.holiday_list import Entry, Mark

ALL_KINDS = "all"
UNLABELLED = "unlabelled"
# No country has this many holidays in a year, so such a list has other days too.
_MOST_NAMES_IN_A_YEAR = 40

# What lists call a weekend day that is worked to make up for a holiday.
_WORKED = re.compile(
    r"(?<!non[- ])(?<!not a )(?<!\b(?:not|for) )(?<!\b(?:no|of|to) )"
    r"\b(work(ing)?[ _-]?day|make[ -]?up work|arbeitstag)\b|^work(ing)?$"
    r"|[补補上]班|(?<!非)工作日|^班$|[(（]班[)）]|(?<!не )\bрабоч(ий день|ая суббота|ее воскресенье)",
    re.IGNORECASE,
)
_OFF = re.compile(r"^休$|[(（]休[)）]")
# These never decide anything. They only make the import ask.
PART_OF_A_DAY = re.compile(
    r"\b(half[ _-]?(trading |business )?day|short(ened)? (trading )?(day|session)|early[ _-]clos\w*"
    r"|clos\w+ (early|at \d[\d:]*|at noon))\b|半[天日]",
    re.IGNORECASE,
)
MIDNIGHT = r"(0?0:00(:00)?|12:00(:00)? ?[aA]\.?[mM]\.?)"
_DOUBTFUL = re.compile(
    rf"{PART_OF_A_DAY.pattern}|^(?!{MIDNIGHT}$|23:59|11:59)\d\d?:\d\d.*|^public holiday in (?!lieu)\w+|^祭日$"
    r"|\b(observances?|optional|restricted|regional|not an? (\w+ )?holiday"
    r"|(are|is|remains?|stays?) open|daylight saving|valentine|halloween|groundhog"
    r"|april fool|(mother|father)\W?s\W? day|gedenktag|muttertag|sommerzeit|сокращ[её]нный|предпраздничный)\b"
    r"|^open$|(?<!放假)调休(?!放假)|不放假|[节節][气氣]|情人[节節]|[母父][亲親][节節]|立[春夏秋冬]|谷雨|[大小][寒暑雪]",
    re.IGNORECASE,
)


def read_mark(texts: Sequence[str]) -> Mark:
    """Of an entry's name, or of each cell in its row."""
    for mark, words in ((Mark.WORKED, _WORKED), (Mark.OFF, _OFF)):
        if any(map(words.search, texts)):
            return mark
    return Mark.NONE


def doubtful_words(text: str) -> str:
    return found[0].lower() if (found := _DOUBTFUL.search(text)) else ""


def classify(labels: Sequence[str], texts: Sequence[str], mark: Mark) -> tuple[str, Mark]:
    """An entry's kind and mark. Doubtful words in its texts set it apart from the entries with the same labels."""
    words = next(filter(None, map(doubtful_words, (*labels, *texts))), "")
    kind = " / ".join(filter(None, labels))
    if words not in kind.lower():
        kind = f"{kind} / {words}" if kind else words
    return kind or UNLABELLED, Mark.DOUBTFUL if words and mark is Mark.NONE else mark


def by_kind(entries: Iterable[Entry]) -> dict[str, list[Entry]]:
    """The commonest first. Spellings that differ in case are one kind."""
    groups: defaultdict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        groups[entry.kind.casefold()].append(entry)
    return {group[0].kind: group for group in sorted(groups.values(), key=len, reverse=True)}


@dataclass
class Sorted:
    off: list[Entry] = field(default_factory=list)
    worked: list[Entry] = field(default_factory=list)
    left_out: list[Entry] = field(default_factory=list)
    undecided: list[Entry] = field(default_factory=list)


def sort_entries(
    entries: Iterable[Entry], days_off: Sequence[str], workdays: Sequence[str], excluded: Sequence[str]
) -> Sorted:
    """`days_off` are kinds; the other two are texts that an entry may hold."""
    found, chosen = Sorted(), {kind.casefold() for kind in days_off}
    for entry in entries:
        if _holds(entry, excluded):
            continue
        if entry.mark is Mark.WORKED or _holds(entry, workdays):
            found.worked.append(entry)
        elif entry.mark is Mark.OFF or entry.kind.casefold() in chosen:
            found.off.append(entry)
        elif entry.mark is Mark.ORDINARY or (chosen and ALL_KINDS not in chosen):
            found.left_out.append(entry)
        else:
            found.undecided.append(entry)
    # Beside entries that are marked as off, one without the mark is in doubt.
    if chosen or not (found.off or _is_mixed(found.undecided)):
        found.off += found.undecided
        found.undecided = []
    return found


def _holds(entry: Entry, texts: Sequence[str]) -> bool:
    return any(text.casefold() in entry.text.casefold() for text in texts)


def _is_mixed(entries: list[Entry]) -> bool:
    names = Counter(year for year, _ in {(entry.first.year, entry.name) for entry in entries})
    return (
        len(by_kind(entries)) > 1
        or any(entry.mark is Mark.DOUBTFUL for entry in entries)
        or max(names.values(), default=0) > _MOST_NAMES_IN_A_YEAR
    )
