"""One page of a list, with what a pager needs to lead to the others."""

from collections.abc import Sequence
from typing import TypeVar

from tidewheel.api.base import Json

_Item = TypeVar("_Item")


def page_of(items: Sequence[_Item], page: int, size: int) -> tuple[Sequence[_Item], Json]:
    """A page beyond the end is the last, since a list may shrink under an open page."""
    page = min(page, max(len(items) - 1, 0) // size)
    return items[page * size : (page + 1) * size], {"total": len(items), "page": page, "pageSize": size}
