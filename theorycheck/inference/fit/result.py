"""The penalised maximum likelihood estimate of one data set, and the Gaussian fitted there."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.arrays import Array, finite_array, row_dot
from theorycheck.errors import InputError
from theorycheck.inference.fit.newton import Ascent
from theorycheck.inference.fit.quantities import Quantities
from theorycheck.metric import Metric
from theorycheck.models.densities import CurvatureBound, Remainder, SmoothLogDensity
from theorycheck.models.glm.cumulant import RowSum
from theorycheck.models.glm.polynomial import PolynomialRemainder
from theorycheck.models.glm.sums import row_lengths
from theorycheck.models.linear import LinearLogLikelihood
from theorycheck.models.priors import Penalty

MOST_ASYMMETRY = 1e-4  # in a correlation, which may have been computed in single precision


@dataclass(frozen=True, eq=False)
class Fit:
    """The Gaussian N(mode, precision^-1), and the posterior that it approximates.

    Attributes
    ----------
    mode
        From `fit`, the penalised maximum likelihood estimate.
    information, precision
        F, minus the Hessian of the log-likelihood there; and F + G², with the prior's precision.
    effective_dimension
        p_G = tr F (F + G²)^-1.
    start
        The region in which the user expected the mode, as a Gaussian.
    coordinates, quantities
        The names of the entries of `mode`, and what an audit reports in their place.
    variational
        Whether the Gaussian is a variational one, and so not at a mode.
    original
        The fit whose Gaussian `with_gaussian` replaced.

    Examples
    --------
    >>> fit = tc.fit(tc.GLM([[1.0]], "gaussian"), [3.0], tc.GaussianPrior(sd=1))
    >>> fit.mode.round(3), fit.precision, round(fit.effective_dimension, 3)
    (array([1.5]), array([[2.]]), 0.5)
    """

    mode: Array
    precision: Array
    information: Array = field(repr=False)
    log_likelihood: SmoothLogDensity = field(repr=False)
    penalty: Penalty = field(repr=False)
    start: Penalty | None = field(default=None, repr=False, kw_only=True)
    coordinates: Quantities | None = field(default=None, repr=False, kw_only=True)
    variational: bool = field(default=False, repr=False, kw_only=True)
    quantities: Quantities | None = field(default=None, repr=False, kw_only=True)
    original: Fit | None = field(default=None, repr=False, kw_only=True)

    @classmethod
    def at_end_of(cls, ascent: Ascent, log_likelihood: SmoothLogDensity, penalty: Penalty) -> Self:
        """The Gaussian with the exact Hessian, which the ascent has found already."""
        found = cls(
            mode=ascent.point,
            precision=ascent.information + penalty.precision,
            information=ascent.information,
            log_likelihood=log_likelihood,
            penalty=penalty,
        )
        vars(found)["_exact_information"] = ascent.information  # a changed copy does not inherit it
        return found

    def with_quantities(
        self, names: Iterable[str] | Mapping[str, tuple[int, ...]], function: Callable[[Array], Array] | None = None
    ) -> Self:
        """The same fit, whose audit reports named quantities on their own scale.

        Parameters
        ----------
        names : list of str, or dict
            A name for each number, or the shape of each named array.
        function : callable, optional
            Maps points, one per row, to rows of those numbers. Without it they are the coordinates.

        Returns
        -------
        Fit

        Examples
        --------
        >>> import theorycheck as tc
        >>> fit = tc.fit_density(lambda x: 9 * x[0] - np.exp(x[0]), [1.0]).with_quantities(["rate"], np.exp)
        >>> tc.audit(fit, rng=0).coefficients.estimate.round(2).to_dict()
        {'rate': 9.0}
        """
        quantities = Quantities.of(names, function)
        if quantities(self.mode[None]).shape[1] != len(quantities.names):
            raise InputError(f"there are {len(quantities.names)} different names for {len(self.mode)} coordinates")
        return self.relabelled(quantities=quantities)

    def relabelled(self, **changes: Any) -> Self:
        """With changes to fields on which no derivative depends, so that none is computed again."""
        copy = replace(self, **changes)
        vars(copy).update({name: value for name, value in vars(self).items() if name not in changes})
        return copy

    def with_gaussian(
        self, mean: ArrayLike | Mapping[str, ArrayLike], covariance: ArrayLike | Mapping[str, ArrayLike]
    ) -> Fit:
        """The same posterior with another Gaussian, whose error `laplace_error` and `audit` then measure.

        Parameters
        ----------
        mean : array_like or dict
            In the coordinates of `mode`. It becomes the new fit's `mode`.
        covariance : array_like or dict
            A positive definite matrix, or a vector of variances. For a NumPyro model, the means and the variances may
            each be a dict of arrays by site.

        Returns
        -------
        Fit

        Examples
        --------
        >>> import theorycheck as tc
        >>> standard = tc.fit_density(lambda x: -x @ x / 2, [1.0])
        >>> round(tc.laplace_error(standard.with_gaussian([0.5], [1.0]), rng=0).tv.value, 1)  # 2Φ(1/4) - 1
        0.2
        """
        given = self._joined("mean", mean), self._joined("covariance", covariance)
        centre, precision = _checked_gaussian(*given, len(self.mode))
        if not np.isfinite(self.log_posterior(centre)):
            raise InputError("the log-density is not finite at this mean")
        return self.with_precision(centre, precision)

    def _joined(self, label: str, given: ArrayLike | Mapping[str, ArrayLike]) -> ArrayLike:
        if not isinstance(given, Mapping):
            return given
        if self.coordinates is None:
            raise InputError(f"{label} must be an array, since this fit's coordinates have no names")
        return self.coordinates.join(label, given)

    def with_precision(self, mean: Array, precision: Array) -> Fit:
        """`with_gaussian`, without its checks."""
        return replace(self, mode=mean, precision=precision, variational=False, original=self.original or self)

    @cached_property
    def metric(self) -> Metric:
        return Metric.of(self.precision)

    @cached_property
    def effective_dimension(self) -> float:
        """p_G = tr F (F + G²)^-1."""
        if self.original:
            return self.original.effective_dimension
        return float(min(np.trace(self.metric.whiten_form(self.information)), len(self.mode)))

    @cached_property
    def curvature_bound(self) -> CurvatureBound | None:
        return self.log_likelihood.curvature_bound(self.mode)

    @cached_property
    def curvature_rate(self) -> float:
        """The most that the curvature's logarithm can change in a step of one sd."""
        bound = self.curvature_bound
        return np.inf if bound is None else float(row_lengths(bound.rates, self.metric.axes).max())

    @property
    def is_single_peaked(self) -> bool:
        """Whether the posterior is known to fall away from its mode, as a log-concave one does."""
        bound = self.curvature_bound
        return self.log_likelihood.single_peaked or (bound is not None and (bound.concave or bound.reach == np.inf))

    def log_posterior(self, points: Array) -> Array:
        """L_G: the log-likelihood less the penalty."""
        return self.log_likelihood(points) - self.penalty(points)

    def log_posterior_gradient(self, points: Array) -> Array:
        return self.log_likelihood.gradient(points) - self.penalty.gradient(points)

    def whitened_gradient(self, whitened: Array) -> Array:
        """The gradient of L_G(mode + D^-1 z) in z."""
        return self.metric.whiten_gradient(self.log_posterior_gradient(self.mode + self.metric.unwhiten(whitened)))

    def laplace_log_evidence(self) -> float | None:
        """What the log marginal likelihood would be if the posterior were this Gaussian; None for an improper prior."""
        if not self.penalty.is_proper:
            return None
        log_volume_ratio = self.penalty.log_determinant - self.metric.log_determinant
        return float(self.log_posterior(self.mode) + log_volume_ratio)

    @property
    def evidence_rounding(self) -> float:
        """That evidence needs a value of L, in which terms as large as v'Fv cancel."""
        return float(np.finfo(float).eps * np.abs(self.mode) @ np.abs(self.information) @ np.abs(self.mode))

    def log_ratio(self, whitened: Array) -> Array:
        """h(±z) = L_G(mode ± D^-1 z) - L_G(mode) + ‖z‖²/2, in two rows: how far the posterior is from the Gaussian.

        The slope and the mismatch of curvature are rounding error for an exact fit, and expose an inexact one.
        """
        return self._from_remainder(whitened, self._remainder(self.metric.unwhiten(whitened)))

    def quick_log_ratio(self) -> Callable[[Array], Array] | None:
        """`log_ratio` to five digits, where that is several times faster. It holds a copy of the design."""
        density = self.log_likelihood
        if not (isinstance(density, LinearLogLikelihood) and isinstance(density.model, RowSum)):
            return None
        polynomial = PolynomialRemainder.of(density.model, self.mode, self.metric)
        return partial(self._from_polynomial, polynomial) if polynomial else None

    def _from_polynomial(self, polynomial: PolynomialRemainder, whitened: Array) -> Array:
        remainder, beyond = polynomial(whitened)
        if beyond.any():
            remainder[:, beyond] = self._remainder(self.metric.unwhiten(whitened[beyond]))
        return self._from_remainder(whitened, remainder)

    def _from_remainder(self, whitened: Array, remainder: Array) -> Array:
        log_ratio = remainder + np.outer([1, -1], whitened @ self._whitened_slope)
        if not self._mismatch.any():
            return log_ratio
        steps = self.metric.unwhiten(whitened)
        return log_ratio - row_dot(steps @ self._mismatch, steps) / 2

    @cached_property
    def _exact_information(self) -> Array:
        return self.log_likelihood.information(self.mode)

    @cached_property
    def _whitened_slope(self) -> Array:
        return self.metric.whiten_gradient(self.log_posterior_gradient(self.mode))

    @cached_property
    def _mismatch(self) -> Array:
        return self._exact_information + self.penalty.precision - self.precision

    @cached_property
    def _remainder(self) -> Remainder:
        return self.log_likelihood.remainder(self.mode)


def _checked_gaussian(mean: ArrayLike, covariance: ArrayLike, dimension: int) -> tuple[Array, Array]:
    """Its centre and precision."""
    centre = np.atleast_1d(finite_array("mean", mean)).copy()
    matrix = np.atleast_1d(finite_array("covariance", covariance))
    if centre.shape != (dimension,):
        raise InputError(f"mean has shape {centre.shape}, but the fit has {dimension} coordinates")
    if matrix.shape not in {(dimension,), (dimension, dimension)}:
        raise InputError(f"covariance has shape {matrix.shape}, but the fit has {dimension} coordinates")
    matrix = np.diag(matrix) if matrix.ndim == 1 else matrix
    sds = np.sqrt(np.abs(np.diag(matrix)))
    if (np.abs(matrix - matrix.T) > MOST_ASYMMETRY * np.outer(sds, sds)).any():
        raise InputError("covariance is not symmetric; for a Cholesky factor L, give L @ L.T")
    try:
        root = Metric.of((matrix + matrix.T) / 2).axes
    except np.linalg.LinAlgError:
        raise InputError("covariance is not positive definite") from None
    return centre, root.T @ root
