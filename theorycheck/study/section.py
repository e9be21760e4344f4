"""What every table of an experiment file has in common."""

from typing import Any

from pydantic import BaseModel, ConfigDict, field_validator


class Mistake(ValueError):
    """A fault in `key`, which is relative to the table being checked."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _is_not_boolean(cls, value: Any) -> Any:
        # pydantic would read true as the number 1.
        if any(isinstance(each, bool) for each in (value if isinstance(value, list) else [value])):
            raise ValueError("cannot be true or false")
        return value

    def check_use(self, key: str, applies: bool, context: str, *, required: bool = True) -> None:
        """A key that would be ignored is as much a mistake as one that is missing."""
        given = getattr(self, key) is not None
        if given and not applies:
            raise Mistake(key, f"has no meaning for {context}")
        if applies and required and not given:
            raise Mistake(key, f"is required for {context}")
