"""What every table of an experiment file has in common."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from inspect import signature
from reprlib import repr as brief
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator

from theorycheck.errors import InputError


class ConfigError(InputError):
    """A fault in `key`, which is relative to the table being checked."""

    def __init__(self, key: str, reason: str) -> None:
        super().__init__(key, reason)
        self.key, self.reason = key, reason

    def __str__(self) -> str:
        return f"{self.key}: {self.reason}" if self.key else self.reason


@contextmanager
def under_key(key: str, given: Any = None) -> Iterator[None]:
    """Bad input within this context is the fault of `key`. `given` is its table, where pydantic checks one."""
    try:
        yield
    except (ValidationError, InputError) as raised:
        error = _first_error(raised, given) if isinstance(raised, ValidationError) else raised
        inner, reason = (error.key, error.reason) if isinstance(error, ConfigError) else ("", str(error))
        raise ConfigError(".".join(filter(None, [key, inner])), reason) from None


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _is_not_boolean(cls, value: Any, info: ValidationInfo) -> Any:
        # pydantic would read true as the number 1.
        if cls.model_fields[info.field_name or ""].annotation is not bool and any(
            isinstance(each, bool) for each in (value if isinstance(value, list) else [value])
        ):
            raise ValueError("cannot be true or false")
        return value

    def check_use(self, key: str, applies: bool, context: str, *, required: bool = True) -> None:
        """A key that would be ignored is as much a mistake as one that is missing."""
        given = getattr(self, key) is not None
        if given and not applies:
            raise ConfigError(key, f"has no meaning for {context}")
        if applies and required and not given:
            raise ConfigError(key, f"is required for {context}")


def constructed[Kind](kind: type[Kind], table: Mapping[str, Any]) -> Kind:
    """From a table whose keys are the constructor's arguments."""
    _, *parameters = signature(kind.__init__).parameters.values()
    for key in table.keys() - getattr(kind, "model_fields", {}).keys():
        raise ConfigError(key, "unknown key")
    for each in parameters:
        if each.default is each.empty and each.kind != each.VAR_KEYWORD and each.name not in table:
            raise ConfigError(each.name, "is required")
    return kind(**table)


def _first_error(error: ValidationError, content: Any) -> ConfigError:
    # A misspelt key is also a missing one, and the misspelling is the more useful to name.
    fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = []
    for part in fault["loc"]:
        # pydantic's path also holds list positions and the names of types.
        if isinstance(content, Mapping) and part != "[key]":
            keys.append(str(part))
            content = content.get(part)
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, ConfigError):
        return ConfigError(".".join(filter(None, [*keys, cause.key])), cause.reason)
    message = {"extra_forbidden": "unknown key", "missing": "is required"}.get(fault["type"])
    if message is None:
        in_toml_terms = fault["msg"].replace("valid tuple", "list").replace("Tuple", "List")
        message = str(cause) if cause else f"{in_toml_terms[0].lower()}{in_toml_terms[1:]}, not {brief(fault['input'])}"
    return ConfigError(".".join(keys), message)
