"""Which table [model] each family has."""

from typing import Any

from theorycheck.engine.config.section import ConfigError
from theorycheck.engine.config.user_code import is_reference
from theorycheck.errors import unknown
from theorycheck.models.glm.model import FAMILIES
from theorycheck.models.inverse.problems import PROBLEMS
from theorycheck.theories.bayes.sections.cox import CoxSection
from theorycheck.theories.bayes.sections.inverse import InverseSection
from theorycheck.theories.bayes.sections.model import ModelSection
from theorycheck.theories.bayes.sections.network import NetworkSection
from theorycheck.theories.bayes.sections.points import POINT_MODELS, PointSection
from theorycheck.theories.bayes.sections.regression import RegressionSection
from theorycheck.theories.bayes.sections.user import UserSection

SECTIONS: dict[str, type[ModelSection]] = {
    **dict.fromkeys([*FAMILIES, "probit", "pareto"], RegressionSection),
    **dict.fromkeys(POINT_MODELS, PointSection),
    "cox": CoxSection,
    "network": NetworkSection,
    **dict.fromkeys(PROBLEMS, InverseSection),
}
MODEL_KEYS = set(UserSection.model_fields).union(*(section.model_fields for section in SECTIONS.values()))


def model_section(table: Any) -> ModelSection:
    family = table.get("family") if isinstance(table, dict) else None
    if not isinstance(family, str):
        return RegressionSection.model_validate(table)  # which names the mistake
    if is_reference(family):
        return UserSection.model_validate(table)
    if family not in SECTIONS:
        raise ConfigError("family", unknown("family", family, list(SECTIONS)))
    return SECTIONS[family].model_validate(table)
