"""Which table [model] each family has."""

from pathlib import Path
from typing import Any

from theorycheck.errors import unknown
from theorycheck.models.glm.model import FAMILIES
from theorycheck.models.inverse.problems import PROBLEMS
from theorycheck.study.plugins import is_reference
from theorycheck.study.section import Mistake
from theorycheck.study.sections.cox import CoxSection
from theorycheck.study.sections.inverse import InverseSection
from theorycheck.study.sections.model import ModelSection
from theorycheck.study.sections.network import NetworkSection
from theorycheck.study.sections.points import POINT_MODELS, PointSection
from theorycheck.study.sections.regression import RegressionSection
from theorycheck.study.sections.user import UserSection

SECTIONS: dict[str, type[ModelSection]] = {
    **dict.fromkeys([*FAMILIES, "probit", "pareto"], RegressionSection),
    **dict.fromkeys(POINT_MODELS, PointSection),
    "cox": CoxSection,
    "network": NetworkSection,
    **dict.fromkeys(PROBLEMS, InverseSection),
}
MODEL_KEYS = set(UserSection.model_fields).union(*(section.model_fields for section in SECTIONS.values()))


def model_section(table: Any, folder: Path) -> ModelSection:
    """`folder` is where a user's module is looked for first."""
    family = table.get("family") if isinstance(table, dict) else None
    if not isinstance(family, str):
        return RegressionSection.model_validate(table)  # which names the mistake
    if is_reference(family):
        return UserSection.model_validate({**table, "folder": folder})
    if family not in SECTIONS:
        raise Mistake("family", unknown("family", family, list(SECTIONS)))
    return SECTIONS[family].model_validate(table)
