"""All that a Bayesian experiment sets, beside its sizes. Any of it may be an axis."""

from functools import cached_property
from typing import Any, Literal

from pydantic import Field, SerializeAsAny, field_validator

from theorycheck.engine.cells import Axes
from theorycheck.engine.config.section import ConfigError, Section, under_key
from theorycheck.theories.bayes.sections.catalogue import model_section
from theorycheck.theories.bayes.sections.model import ModelSection
from theorycheck.theories.bayes.sections.prior import PriorSection

SIZES = ("n", "p")


class Settings(Section):
    estimator: Literal["newton", "optimizer", "weights"] = "newton"
    x: float = Field(3.0, gt=0)
    model: SerializeAsAny[ModelSection]
    prior: PriorSection

    @field_validator("model", mode="before")
    @classmethod
    def _of_its_family(cls, table: Any) -> ModelSection:
        return model_section(table)

    def at(self, cell: Axes) -> Settings:
        """With those that the cell sets."""
        changes = tuple((axis, value) for axis, value in cell.items() if is_setting(axis) and "options." not in axis)
        if changes not in self._changed:
            content = self.model_dump(include=set(Settings.model_fields), exclude_none=True)
            for axis, value in changes:
                table_of(axis, content)[axis.rpartition(".")[2]] = value
            with under_key("", content):
                self._changed[changes] = Settings.model_validate(content)
        return self._changed[changes]

    @cached_property
    def _changed(self) -> dict[object, Settings]:
        return {}


def is_setting(axis: str) -> bool:
    return "." in axis or axis in Settings.model_fields


def table_of(axis: str, content: dict[str, Any]) -> dict[str, Any]:
    """The table that holds the last part of a dotted name."""
    for key in axis.split(".")[:-1]:
        if not isinstance(content := content.setdefault(key, {}), dict):
            raise ConfigError(f"grid.{axis}", "is not a setting")
    return content
