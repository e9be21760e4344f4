"""Public-domain data sets that ship with statsmodels."""

from dataclasses import dataclass
from functools import cache
from importlib import import_module

import numpy as np

from theorycheck.arrays import Array
from theorycheck.models.glm.model import GLM


@dataclass(frozen=True)
class RealDataSet:
    """A response regressed on an intercept and some columns."""

    name: str
    credit: str
    family: str
    response: str
    columns: tuple[str, ...]

    @property
    def dimension(self) -> int:
        return 1 + len(self.columns)


REAL_DATA_SETS = {
    data_set.name: data_set
    for data_set in (
        RealDataSet(
            "randhie",
            "RAND Health Insurance Experiment",
            "poisson",
            "mdvis",
            ("lncoins", "idp", "lpi", "fmde", "physlm", "disea", "hlthg", "hlthf", "hlthp"),
        ),
        RealDataSet(
            "anes96",
            "American National Election Studies, 1996",
            "binomial",
            "vote",
            ("logpopul", "selfLR", "age", "educ", "income"),
        ),
    )
}


@cache
def load(data_set: RealDataSet) -> tuple[GLM, Array]:
    """The model, with equal rows merged into repeats, and the total response of each distinct row."""
    table = import_module(f"statsmodels.datasets.{data_set.name}").load_pandas().data
    totals = table.groupby(list(data_set.columns))[data_set.response].agg(["size", "sum"]).reset_index()
    design = np.column_stack([np.ones(len(totals)), totals[list(data_set.columns)]])
    return GLM(design, data_set.family, repeats=totals["size"]), totals["sum"].to_numpy(float)
