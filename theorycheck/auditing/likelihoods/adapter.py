"""Any statsmodels likelihood model as a log-density, through its own `loglike`, `score` and `hessian`."""

import warnings
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np
from statsmodels.base.model import LikelihoodModel
from statsmodels.discrete.conditional_models import ConditionalLogit, ConditionalPoisson
from statsmodels.discrete.count_model import ZeroInflatedNegativeBinomialP, ZeroInflatedPoisson
from statsmodels.discrete.discrete_model import MNLogit, NegativeBinomial, NegativeBinomialP
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.genmod import families
from statsmodels.genmod.generalized_linear_model import GLM
from statsmodels.miscmodels.ordinal_model import OrderedModel

from theorycheck.arrays import Array
from theorycheck.auditing.likelihoods.fitted import Likelihood, maximum
from theorycheck.auditing.sources.from_statsmodels import link_name
from theorycheck.errors import FitError
from theorycheck.inference.fit.result import Fit
from theorycheck.models.black_box import BlackBox
from theorycheck.models.cox.risk_sets import EfronLikelihood, PartialLikelihood
from theorycheck.models.cox.strata import StratifiedLikelihood
from theorycheck.models.densities import SmoothLogDensity
from theorycheck.models.priors import Penalty

CONCAVE_MODELS = MNLogit, PHReg, ConditionalLogit, ConditionalPoisson
CONCAVE_LINKS = {
    "Binomial": {"logit", "probit", "cloglog", "loglog", "log", "logc", "identity"},
    "Poisson": {"log", "identity", "sqrt"},
    "Gamma": {"log", "inversepower"},
    "NegativeBinomial": {"log"},
}
SCALE_ROUNDS, SETTLED = 100, 1e-6


@dataclass(frozen=True, eq=False)
class _Density(BlackBox):
    single_peaked: bool = False
    scale: float | None = None


@dataclass(frozen=True, eq=False)
class StatsmodelsLikelihood(Likelihood):
    """A GLM has a `scale`, which is 0 if it is to be estimated. The posterior takes the estimate as known."""

    model: Any
    scale: float | None = None
    expected_information: bool = False  # whether a GLM's intervals rest on that, and not on the observed information
    axes: Array | None = field(default=None, repr=False)  # about one sd long. With them, `hessian` is not used

    def evaluations_per_fit(self, dimension: int) -> int:
        by_differences = isinstance(self.model, OrderedModel | ZeroInflatedNegativeBinomialP | ZeroInflatedPoisson)
        return 12 * dimension**2 if by_differences else 20 + dimension

    def fit(self, penalty: Penalty, start: Array) -> Fit:
        scale = self._pearson_scale(start) if self.scale == 0 else self.scale
        for _ in range(SCALE_ROUNDS):
            fit = maximum(self.density(scale), penalty, start)
            start, previous = fit.mode, scale
            if self.scale != 0 or not previous or abs((scale := self._pearson_scale(start)) / previous - 1) < SETTLED:
                break
        if self.expected_information:
            information = self.information(fit.mode, self.scale_in(fit))
            return replace(fit, precision=information + penalty.precision, information=information)
        return fit

    def density(self, scale: float | None) -> SmoothLogDensity:
        model = self.model
        if type(model) is PHReg and model.entry is None:
            # Its own loglike loops over the event times in Python, and takes a hundred times as long.
            ties = EfronLikelihood if model.ties == "efron" else PartialLikelihood
            strata, offset = (
                np.zeros(len(model.endog)) if each is None else each for each in (model.strata, model.offset)
            )
            return StratifiedLikelihood(ties, model.exog, model.endog, model.status == 1, strata=strata, offset=offset)
        options = {} if scale is None else {"scale": scale}
        observed = {} if scale is None else {"observed": True}
        concave = type(model) in CONCAVE_MODELS or (
            type(model) is GLM and link_name(model) in CONCAVE_LINKS.get(type(model.family).__name__, ())
        )
        return _Density(
            function=partial(self._value, options=options),
            given_gradient=None if type(model).score is LikelihoodModel.score else partial(model.score, **options),
            given_hessian=partial(model.hessian, **options, **observed) if self.axes is None else None,
            axes=np.empty(0) if self.axes is None else self.axes,
            forgiving=True,
            single_peaked=concave,
            scale=scale,
        )

    def information(self, point: Array, scale: float | None) -> Array:
        """That from which the model makes its standard errors."""
        if self.expected_information:
            return -self.model.hessian(point, scale=scale, observed=False)
        return self.density(scale).information(point)

    @staticmethod
    def scale_in(fit: Fit) -> float | None:
        return getattr(fit.log_likelihood, "scale", None)

    def _value(self, point: Array, options: dict[str, float]) -> float:
        value = self.model.loglike(point, **options) if self._is_inside(point) else -np.inf
        return value if value < np.inf else -np.inf  # far out, a truncated model divides by a chance that rounds to 0

    def _is_inside(self, point: Array) -> bool:
        """Where `loglike` would give a number though there is no such model."""
        model = self.model
        if hasattr(model, "untransform_params"):  # a time series, which must be stationary
            return bool(np.isfinite(model.untransform_params(point)).all())
        if isinstance(model, GLM) and isinstance(model.family.link, families.links.Power):
            return isinstance(model.family, families.Gaussian) or model.predict(point, which="linear").min() > 0
        return True

    def _pearson_scale(self, point: Array) -> float:
        model, means = self.model, self.model.predict(point)
        with np.errstate(all="ignore"):
            pearson = model.iweights @ ((model.endog - means) ** 2 / model.family.variance(means))
        if not (model.df_resid > 0 and 0 < pearson < np.inf):
            raise FitError("too little is left over to estimate the dispersion; give it, or use fewer columns")
        return float(pearson / model.df_resid)

    def simulate(self, fit: Fit, rng: np.random.Generator) -> Self | None:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # the user has seen those of this model already
            model = _with_new_data(self.model, fit.mode, self.scale_in(fit), rng)
        return None if model is None else replace(self, model=model)


def _with_new_data(model: Any, point: Array, scale: float | None, rng: np.random.Generator) -> Any:
    kind = type(model)
    if kind is GLM and hasattr(model.family, "get_distribution") and (model.iweights == 1).all():
        trials = {"n_trials": np.round(model.n_trials).astype(int)} if type(model.family) is families.Binomial else {}
        drawn = model.family.get_distribution(model.predict(point), scale, **trials).rvs(random_state=rng)
        response = np.column_stack([drawn, trials["n_trials"] - drawn]) if trials else drawn
        offset = model.predict(np.zeros_like(point), which="linear")  # with the exposure
        return GLM(response, model.exog, deepcopy(model.family), offset)
    if kind in {MNLogit, OrderedModel}:
        chances = model.predict(point.reshape(model.K, -1, order="F") if kind is MNLogit else point)
        response = rng.multinomial(1, chances / chances.sum(axis=1, keepdims=True)).argmax(axis=1)
        if len(np.unique(response)) < chances.shape[1]:
            raise FitError("a category is empty")
        if kind is MNLogit:
            return MNLogit(response, model.exog, check_rank=False)
        return OrderedModel(response, model.exog, model.offset, model.distr)
    if kind in {NegativeBinomial, NegativeBinomialP}:
        response = model.get_distribution(point).rvs(random_state=rng)
    elif kind in {ZeroInflatedPoisson, ZeroInflatedNegativeBinomialP}:
        # Their own `rvs` sums the probabilities one by one, in Python.
        means = model.predict(point, which="mean-main")
        if kind is ZeroInflatedNegativeBinomialP:
            shapes = means ** (2 - model.model_main.parameterization) / point[-1]
            means = rng.gamma(shapes, means / shapes)
        response = rng.poisson(means) * (rng.random(len(means)) < model.predict(point, which="prob-main"))
    else:
        return None
    # This is how statsmodels itself makes a model again. Until it is fitted, one may take alpha for its logarithm.
    made = kind(response, model.exog, **model._get_init_kwds())
    made._transparams = False
    return made
