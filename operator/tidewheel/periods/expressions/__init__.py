"""Conditions (`when`) and text with `{{ }}`: Jinja expressions that are strict about names and bounded in cost."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeVar

from tidewheel.periods.expressions.evaluation import Evaluation
from tidewheel.periods.expressions.literals import STRING
from tidewheel.periods.expressions.scope import LOG_URL_NAMES, NAMES, ExpressionError, OutputsAbsent, Reference, Scope
from tidewheel.periods.expressions.values import as_text, bounded

__all__ = ["Condition", "ExpressionError", "LogURLTemplate", "OutputsAbsent", "Reference", "Scope", "Template"]

MAX_SOURCE_BYTES = 2048

_BRACE_OR_STRING = re.compile(rf"[{{}}]|{STRING}|['\"]", re.DOTALL)
_T = TypeVar("_T")


class Condition:
    """An expression that is true or false."""

    def __init__(self, source: str) -> None:
        if source.lstrip().startswith("{{"):
            raise ExpressionError(f"{_quoted(source)}: a condition is written without {{{{ }}}}")
        self.source = source
        self._expression = _compile(source, NAMES)
        self.references = self._expression.references

    def holds(self, scope: Scope) -> bool:
        return self._expression.evaluate(Evaluation(scope), bool)


class Template:
    """Text in which each `{{ expression }}` is replaced by its value. Everything else is plain text."""

    _names: tuple[str, ...] = NAMES

    def __init__(self, source: str) -> None:
        self.source = source
        self._parts, self.references = _split(source, self._names) if "{{" in source else ((), frozenset[Reference]())

    def render(self, scope: Scope) -> str:
        if not self._parts:
            return self.source
        evaluation = Evaluation(scope)
        return bounded(
            "".join(part if isinstance(part, str) else part.evaluate(evaluation, _passable) for part in self._parts)
        )


class LogURLTemplate(Template):
    """A Job's `logURL`, which sees only what the history keeps of a run."""

    _names = LOG_URL_NAMES


class _Expression(NamedTuple):
    source: str
    evaluator: Callable[[Evaluation], Any]
    references: frozenset[Reference]

    def evaluate(self, evaluation: Evaluation, convert: Callable[[Any], _T]) -> _T:
        try:
            return convert(self.evaluator(evaluation))
        except OutputsAbsent as error:
            raise OutputsAbsent(f"{_quoted(self.source)}: {error}", error.job) from None
        except (ExpressionError, ValueError, OverflowError, RecursionError) as error:
            raise _failure(self.source, error) from None


@lru_cache(maxsize=8192)
def _compile(source: str, names: tuple[str, ...]) -> _Expression:
    # Imported here, so that a command that meets no expression does not load Jinja2.
    from tidewheel.periods.expressions.walker import build

    try:
        if (size := len(source.encode())) > MAX_SOURCE_BYTES:
            raise ExpressionError(f"it has {size} bytes, and the limit is 2 KiB")
        evaluator, references = build(source, names)
    except (ExpressionError, UnicodeError) as error:
        raise _failure(source, error) from None
    return _Expression(source, evaluator, references)


@lru_cache(maxsize=8192)
def _split(text: str, names: tuple[str, ...]) -> tuple[tuple[str | _Expression, ...], frozenset[Reference]]:
    parts: list[str | _Expression] = []
    references: set[Reference] = set()
    position = 0
    while (start := text.find("{{", position)) >= 0:
        end = _closing_braces(text, start)
        expression = _compile(text[start + 2 : end], names)
        parts += [text[position:start], expression]
        references |= expression.references
        position = end + 2
    return (*parts, text[position:]), frozenset(references)


def _closing_braces(text: str, start: int) -> int:
    open_maps = 0
    for found in _BRACE_OR_STRING.finditer(text, start + 2):
        if found[0] in ("'", '"'):
            raise ExpressionError(f"{_quoted(text[start:])}: a quote is not closed")
        if open_maps <= 0 and text.startswith("}}", found.start()):
            return found.start()
        open_maps += {"{": 1, "}": -1}.get(found[0], 0)
    raise ExpressionError(f"{_quoted(text[start:])}: }}}} is missing; for the text {{{{ write {{{{ '{{{{' }}}}")


def _passable(value: Any) -> str:
    text = as_text(value)
    if "\0" in text:
        raise ExpressionError("the result holds a NUL character, which cannot be passed to a pod")
    # Half of a surrogate pair cannot be sent to the API server, so it becomes replacement characters.
    return text if text.isascii() else text.encode(errors="surrogatepass").decode(errors="replace")


def _failure(source: str, error: Exception) -> ExpressionError:
    cause = "the data is nested too deeply" if isinstance(error, RecursionError) else error
    return ExpressionError(f"{_quoted(source)}: {cause}")


def _quoted(source: str) -> str:
    line = " ".join(source.split())
    return f"`{line}`" if len(line) <= 200 else f"`{line[:200]}...`"
