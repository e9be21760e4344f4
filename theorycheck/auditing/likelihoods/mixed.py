"""A regression with one random intercept: fitted by quadrature, and beside that by Laplace's method."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from theorycheck.arrays import Array
from theorycheck.auditing.likelihoods.fitted import FittedLikelihood, Likelihood, maximum
from theorycheck.auditing.regression import Regression
from theorycheck.errors import FitError, InputError
from theorycheck.inference.fit.result import Fit
from theorycheck.models.glm.model import GLM
from theorycheck.models.mixed.intercept import RandomIntercept
from theorycheck.models.priors import Penalty

FIRST_SD = 1.0
LEAST_GROUPS = 3  # with fewer, the flat prior on the sd leaves the posterior improper
VANISHED = 1e-3  # an sd over its standard error


@dataclass(frozen=True, eq=False)
class MixedLikelihood(Likelihood):
    intercept: RandomIntercept

    @classmethod
    def of(cls, regression: Regression, name: str) -> Self:
        model, groups = regression.model, np.unique(regression.carried["groups"], return_inverse=True)[1]
        if groups.max() + 1 < LEAST_GROUPS:
            raise InputError(f"(1|{name}) needs {LEAST_GROUPS} or more groups; for fewer write C({name})")
        if model.family.support[1] == 1 and model.sample_size == groups.max() + 1:
            raise InputError(f"each group of {name} has one 0/1 outcome, which cannot show how groups differ")
        order = np.argsort(groups, kind="stable")
        family = type(model.family).__name__.lower()
        ordered = GLM(model.X[order], family, repeats=model.repeats[order], offset=model.offset[order])
        return cls(RandomIntercept(ordered, regression.totals[order], groups[order]))

    def evaluations_per_fit(self, dimension: int) -> int:
        return 24 * dimension

    def fit(self, penalty: Penalty, start: Array) -> Fit:
        """The likelihood is even in the sd, so a maximum at 0 is as easy to find as any other."""
        fit = maximum(replace(self.intercept, signed=True), penalty, start)
        if fit.mode[-1] < 0:
            fit = maximum(fit.log_likelihood, penalty, np.append(fit.mode[:-1], -fit.mode[-1]))
        return fit.relabelled(log_likelihood=self.intercept)

    def simulate(self, fit: Fit, rng: np.random.Generator) -> Self:
        return replace(self, intercept=self.intercept.simulate(fit.mode, rng))


def with_laplace_estimate(fitted: FittedLikelihood, likelihood: MixedLikelihood, constant: float) -> FittedLikelihood:
    """`constant` is the log-likelihood of the records less that of their totals."""
    fit, intercept, sd_name = fitted.posterior, likelihood.intercept, fitted.names[-1]
    if fit.mode[-1] < VANISHED * np.linalg.norm(fit.metric.axes[:, -1]):
        raise FitError(
            f"no Laplace approximation here: {sd_name} is estimated as 0, the edge of its range, since the groups "
            "differ no more than by chance; leave the random intercept out"
        )
    findings = {**fitted.findings, "groups": int(intercept.groups[-1]) + 1}
    findings["log_likelihood"] = float(intercept(fit.mode)) + constant
    by_laplace = replace(intercept, by_laplace=True)
    try:
        usual = MixedLikelihood(by_laplace).fit(fit.penalty, fit.mode).mode
    except FitError:
        note = "With each group integrated out by Laplace's method, the likelihood has no maximum near this one."
        return replace(fitted, findings=findings, notes=(*fitted.notes, note))
    findings["laplace_log_likelihood"] = float(by_laplace(usual)) + constant
    return replace(fitted, findings=findings, columns={"laplace_estimate": fitted.in_users_units(usual)})
