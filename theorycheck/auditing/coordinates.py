"""Fitting a user's regression in coordinates where the scale of its columns does not matter."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from theorycheck.arrays import Array
from theorycheck.auditing.priors import WEAK, describe, weak_penalty
from theorycheck.auditing.regression import Fitted, Regression
from theorycheck.errors import InputError
from theorycheck.inference.fit.dense import list_columns
from theorycheck.metric import Metric
from theorycheck.models.glm.basis import Basis, gram_root
from theorycheck.models.priors import GaussianPrior, Penalty, penalty_of

type Prior = GaussianPrior | Penalty | Literal["weak"] | None


@dataclass(frozen=True, eq=False)
class Coordinates:
    """A regression and its prior in working coordinates w. The user's coefficients are `basis` @ w."""

    regression: Regression
    penalty: Penalty
    prior: str  # in words
    basis: Array | None
    aliased: tuple[str, ...]

    @classmethod
    def of(cls, regression: Regression, prior: Prior) -> Self:
        """Columns that neither the data nor a given prior identify are dropped, the later ones first."""
        model, notes = regression.model, list(regression.notes)
        prior = penalty_of(prior, model.dimension) if isinstance(prior, GaussianPrior | None) else prior
        factor = gram_root(model.X)
        basis = of_data = Basis.of(factor)
        root = np.zeros((0, model.dimension))
        if prior != WEAK and prior.precision.any():
            root = Metric.of_range(prior.precision).root
            basis = Basis.of(np.vstack([np.sqrt(_typical_curvature(regression)) * factor, root]))
        if not len(basis.kept):
            raise InputError("every column of the design is 0")

        names = [model.names[column] for column in basis.kept]
        aliased = tuple(model.names[column] for column in np.setdiff1d(np.arange(model.dimension), basis.kept).tolist())
        if aliased:
            notes.append(f"Left out as aliased, being 0 or a combination of earlier columns: {', '.join(aliased)}.")
        if len(of_data.kept) < len(basis.kept):
            columns = list_columns([model.names[column] for column in np.intersect1d(of_data.dependent, basis.kept)])
            notes.append(f"Only the prior identifies {columns}: the design is collinear there.")

        regression = replace(regression, model=model.with_design(basis.design(model.X), names), notes=tuple(notes))
        penalty, words = weak_penalty(regression) if prior == WEAK else (_moved(prior, root, basis), describe(prior))
        return cls(
            regression=regression,
            penalty=penalty,
            prior=words,
            basis=basis.matrix if len(basis.replaced) else None,
            aliased=aliased,
        )


def fit_regression(regression: Regression, prior: Prior) -> Fitted:
    working = Coordinates.of(regression, prior)
    fitted = working.regression.fit(working.penalty)
    return replace(fitted, basis=working.basis, aliased=working.aliased, prior=working.prior)


def _typical_curvature(regression: Regression) -> float:
    """Of one row's log-likelihood. It weighs the design against the prior, and need only be of the right order."""
    model, family = regression.model, regression.model.family
    eta = family.rough_predictor(regression.totals, model.repeats)
    dispersion = (np.var(eta) or 1.0) if regression.variance_unknown else family.dispersion
    return float(np.mean(model.repeats * family.derivative(eta, 2)) / dispersion)


def _moved(penalty: Penalty, root: Array, basis: Basis) -> Penalty:
    """The same prior in the new coordinates. Its precision is root'root."""
    moved = basis.design(root)
    if moved is root:
        return penalty
    precision = moved.T @ moved
    if len(basis.kept) == len(penalty.centre):
        return Penalty(precision, np.linalg.solve(basis.matrix, penalty.centre))
    return Penalty(precision, np.linalg.lstsq(moved, root @ penalty.centre)[0])
