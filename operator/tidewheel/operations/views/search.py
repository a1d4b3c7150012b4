"""The search box of the grid and the graph."""

from tidewheel.api.base import Invalid, Json
from tidewheel.api.selectors import matcher
from tidewheel.operations.label_selectors import job_labels
from tidewheel.operations.object_fields import key_of


def search(jobs: list[Json], text: str) -> list[Json]:
    """The Jobs that the text selects by label, and those with all of its words in their name, owner or description.
    A single word can be either."""
    words = text.casefold().split()
    by_words = {key_of(job) for job in jobs if _has_words(job, words)}
    try:
        matches = matcher(text)
    except Invalid:
        if not by_words and any(sign in text for sign in "=!("):
            raise
        return [job for job in jobs if key_of(job) in by_words]
    return [job for job in jobs if key_of(job) in by_words or matches(job_labels(job))]


def _has_words(job: Json, words: list[str]) -> bool:
    searched = " ".join((key_of(job)[1], job["spec"].get("owner", ""), job["spec"].get("description", ""))).casefold()
    return all(word in searched for word in words)
