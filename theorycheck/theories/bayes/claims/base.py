"""What the claims about a model and its prior share."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import ClassVar

from theorycheck.engine import panels
from theorycheck.engine.cells import Axes
from theorycheck.engine.claims.base import NamedClaim
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.columns import Columns
from theorycheck.models.priors import Penalty
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.definitions import premises_of
from theorycheck.theories.bayes.sample import Sample
from theorycheck.theories.bayes.sections.settings import SIZES

SIZE_LABEL, DIMENSION_LABEL = "sample size $n$", "effective dimension $p_G$"


@dataclass(frozen=True)
class Panel(panels.Panel):
    """One plot of a finding's points.

    Parameters
    ----------
    statistic
        The name that `cell.point` was given.
    y_label, x_label
        Of the axes.
    x
        The column to plot against.
    series
        The column, or columns, whose values each get a line.
    slope
        The bound's, on logarithmic axes.
    log_x, log_y
        Whether each axis is logarithmic.

    Examples
    --------
    >>> panel = tc.Panel("bias", "mean of the first coordinate", x="n", series="p", log_y=False)
    """

    x: str = "n"
    x_label: str = SIZE_LABEL
    series: str | tuple[str, ...] | None = "p"


class Claim(NamedClaim):
    """A statement about a model and its prior. Its fields are the options that `[options.ID]` may set.

    A subclass sets `id`, `title`, `statement` (Markdown) and `formula` (TeX), and may set `premises`, a tuple of
    `Premise`. It defines these:

    - `measure(sample)` returns the columns to store for one block of replicates. It never sees the model.
    - `judge(table)` gets the stored rows, each with its conditions, and returns a `Finding`.
    - `panels()`, a class method, returns the `Panel`s of its figure, if it has one.

    The sample has:

    - `n`, `p`, `count`, `truth`, `conditions`: the block's sizes, its truth and its measured conditions.
    - `target`: the `Fit` to E L. Its mode is `v*_G`, and its precision `D_G²`.
    - `whitened_score`, `whitened_error`: ξ and `D_G(ṽ - v*_G)`, a row for each replicate; NaN where a fit failed.
    - `excess(whitened)`: `2L_G(v) - 2L_G(v*_G)`, for each replicate at its own row.
    - `first`: the first replicate's posterior, with its `fit` and its Laplace `error`; None if that fit failed.
    - `stream(name)`: a generator of the block's own.
    - `rows(**columns)`: the table, with each replicate's status.

    Examples
    --------
    >>> import pandas as pd
    >>> class Centred(tc.Claim):
    ...     id, title, formula = "centred", "The estimate is centred", "0"
    ...     statement = "Its first whitened coordinate has a mean within 0.5 of 0."
    ...
    ...     def measure(self, sample):
    ...         return sample.rows(first=sample.whitened_error[:, 0])
    ...
    ...     def judge(self, table):
    ...         points = pd.DataFrame(each.point("bias", each.estimate(np.mean, "first")) for each in tc.cells(table))
    ...         inside = (points.low > -0.5) & (points.high < 0.5)
    ...         outside = (points.low > 0.5) | (points.high < -0.5)
    ...         verdict = tc.Verdict("violated" if outside.any() else "holds" if inside.all() else "inconclusive")
    ...         return tc.Finding(verdict, f"largest: {points.value.abs().max():.2f}", points=points)
    ...
    ...     @classmethod
    ...     def panels(cls):
    ...         return (tc.Panel("bias", "mean of the first coordinate", log_y=False),)
    >>> table = pd.DataFrame({"n": 100, "block": range(8), "first": [0.1, -0.1] * 4})
    >>> print(Centred().judge(table).verdict)
    holds
    """

    simulator = "model"
    premises = premises_of("posterior")
    formula: ClassVar[str] = ""  # the bound alone, in TeX
    square_matrices: ClassVar[bool] = True  # whether it reads a p × p matrix, or whole draws from a posterior

    @abstractmethod
    def measure(self, sample: Sample) -> Columns: ...

    def check(self, model: Model, truth: Truth, prior: Penalty) -> None:
        """Raise InputError, before any work, if the claim cannot be measured on such a model."""

    def case_labels(self, evidence: Evidence) -> list[Axes]:
        """A claim speaks of the sizes. Every other setting makes another case."""
        return evidence.apart_from(evidence.grid.inputs(SIZES))
