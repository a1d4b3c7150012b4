"""What every model shares: camelCase fields, and rules that the API server and `validate` both enforce."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, model_validator
from pydantic.alias_generators import to_camel

from tidewheel.api.reasons import Cause

Json = dict[str, Any]


class Invalid(Exception):
    """Input that no schema can refuse. `reason` goes into a condition; the message names the field, cause and fix."""

    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message

    @property
    def cause(self) -> Cause:
        return Cause(self.reason, self.message)


@dataclass(frozen=True)
class Check:
    """A CEL rule of the CRD. `holds` is the same rule for files; rules that compare with `oldSelf` have none."""

    cel: str
    message: str
    holds: Callable[[Any], bool] | None = None
    on_create_too: bool = False  # CEL's optionalOldSelf


class Model(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        strict=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    checks: ClassVar[tuple[Check, ...]] = ()

    @model_validator(mode="after")
    def _apply_checks(self) -> Self:
        for check in self.checks:
            if check.holds is not None and not check.holds(self):
                raise ValueError(check.message)
        return self

    def as_json(self) -> Json:
        """The manifest form, without the fields that have their default."""
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
