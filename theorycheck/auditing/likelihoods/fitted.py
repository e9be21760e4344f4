"""What an audit needs from such a model, and the model once it is fitted."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from theorycheck.arrays import Array
from theorycheck.errors import FitError
from theorycheck.inference.fit.mapped import mapped
from theorycheck.inference.fit.newton import newton_ascent
from theorycheck.inference.fit.result import Fit
from theorycheck.models.densities import SmoothLogDensity
from theorycheck.models.priors import Penalty


class Likelihood(ABC):
    """A model, its data, and the user's way to fit it."""

    @abstractmethod
    def evaluations_per_fit(self, dimension: int) -> int:
        """Roughly what a fit from nearby costs, in values of the log-likelihood."""

    @abstractmethod
    def fit(self, penalty: Penalty, start: Array) -> Fit:
        """With the Gaussian that the user would be shown. Raises `FitError` if there is none."""

    @abstractmethod
    def simulate(self, fit: Fit, rng: np.random.Generator) -> Likelihood | None:
        """With new data from the fitted model. None if it does not say how they arise."""


def maximum(density: SmoothLogDensity, penalty: Penalty, start: Array) -> Fit:
    """By Newton's method, which needs the log-posterior to be concave only at its end."""
    if np.isfinite(start).all() and np.isfinite(density(start)):
        ascent = newton_ascent(density, penalty, start, density.information(start))
        if ascent.converged:
            return Fit.at_end_of(ascent, density, penalty)
    raise FitError(
        "no Laplace approximation here: the maximum is not unique, or is at infinity or on the edge of the parameters' "
        "range; simplify the model or, if the data are separated, give --prior weak (prior='weak')"
    )


@dataclass(frozen=True, eq=False)
class FittedLikelihood:
    """`posterior` is in working coordinates w. The user's parameters, which have these `names`, are `basis` @ w.

    `findings` are fields of the audit, and `columns` are added to its coefficients.
    """

    likelihood: Likelihood
    posterior: Fit
    names: Sequence[str]
    findings: dict[str, Any]
    notes: tuple[str, ...] = ()
    columns: dict[str, Array] = field(default_factory=dict)
    basis: Array | None = None
    student_freedom: float = np.inf  # finite if the user's intervals are Student's

    def in_users_units(self, vectors: Array) -> Array:
        """Points or steps, one per row."""
        return vectors if self.basis is None else vectors @ self.basis.T

    @cached_property
    def reported(self) -> Fit:
        """`posterior` in the user's coordinates."""
        return self.posterior if self.basis is None else mapped(self.posterior, self.basis)
