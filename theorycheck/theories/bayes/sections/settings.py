"""All that a Bayesian experiment sets, beside its sizes. Any of it may be an axis."""

from typing import Any, Literal

from pydantic import Field, SerializeAsAny, field_validator

from theorycheck.engine.config.section import Section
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


def is_setting(axis: str) -> bool:
    return "." in axis or axis in Settings.model_fields
