"""What the claims about a model and its prior share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import pandas as pd

from theorycheck.engine import panels
from theorycheck.engine.claim import NamedClaim, PremiseState
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.simulator import Columns
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.premises import FOR_THE_POSTERIOR, INDEFINITE, Premise, unmet_among
from theorycheck.theories.bayes.sample import Sample
from theorycheck.theories.bayes.sections.settings import SIZES

SIZE_LABEL, DIMENSION_LABEL = "sample size $n$", "effective dimension $p_G$"


@dataclass(frozen=True)
class Panel(panels.Panel):
    """One plot of a finding's points: by default against n, with a line for each p."""

    x: str = "n"
    x_label: str = SIZE_LABEL
    series: str | tuple[str, ...] | None = "p"


class Claim(NamedClaim):
    """A statement about a model and its prior. Its fields are the options that an experiment file may set."""

    simulators = ("model",)
    premises: ClassVar[tuple[Premise, ...]] = FOR_THE_POSTERIOR

    @abstractmethod
    def measure(self, sample: Sample) -> Columns: ...

    def check(self, model: Model, truth: Truth, prior: Penalty) -> None:
        """Raise InputError, before any work, if the claim cannot be measured on such a model."""

    def case_axes(self, grid: Grid, conditions: pd.DataFrame) -> list[str]:
        """A claim speaks of the sizes. Every other setting makes another case."""
        return [axis for axis in grid.listed if axis not in grid.inputs(SIZES)]

    def own_premises(self, conditions: pd.DataFrame) -> dict[str, bool]:
        """Whether each premise beyond the named conditions fails, by the words that say so."""
        return {}

    def unmet_premises(self, conditions: pd.DataFrame) -> dict[str, PremiseState]:
        # Results of earlier formats lack this condition.
        indefinite = (conditions.get("least_information", pd.Series([0.0])) < INDEFINITE).any()
        own = self.own_premises(conditions) | {"F is indefinite, so p_G counts nothing": indefinite}
        return unmet_among(self.premises, conditions) | {words: "failed" for words, fails in own.items() if fails}
