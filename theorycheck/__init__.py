"""Check finite-sample Bayesian theory by simulation."""

from importlib import import_module
from typing import Any

# Each name is imported on first use, so that workers and `--help` load only what they need.
_HOMES = {
    "Claim": "claims.base",
    "Cox": "models.cox.model",
    "CurvatureBound": "models.densities",
    "Estimate": "stats.estimate",
    "Finding": "claims.base",
    "FitError": "errors",
    "GLM": "models.glm.model",
    "GaussianPrior": "models.priors",
    "InputError": "errors",
    "Layout": "auditing.sources.files",
    "LogDensity": "models.points",
    "Model": "models.protocols",
    "Panel": "claims.panels",
    "ParetoTail": "models.glm.pareto",
    "PoissonProcess": "models.points",
    "PowerBound": "stats.rates",
    "Probit": "models.glm.probit",
    "RateClaim": "claims.rate",
    "ScoreLaw": "models.scores",
    "SmoothLogDensity": "models.densities",
    "StochasticallyLinear": "models.linear",
    "Truth": "models.protocols",
    "Verdict": "stats.verdict",
    "audit": "auditing.entry",
    "cells": "claims.cells",
    "compare": "study.comparison",
    "experiment_text": "study.files",
    "fit": "inference.fit.fitting",
    "fit_density": "inference.fit.density",
    "fit_many": "inference.fit.batch",
    "laplace_error": "inference.distance.laplace",
    "load_experiment": "study.experiment",
    "load_results": "study.store",
    "log_tail_ratio": "inference.tails.ratio",
    "maximize": "optimizers.maximization",
    "minimize_method": "optimizers.scipy_method",
    "plot": "reporting.figures",
    "plot_convergence": "reporting.convergence",
    "replay": "study.replaying",
    "run": "api",
    "shipped_experiments": "study.files",
    "write_audit": "reporting.audit_page",
    "write_report": "api",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "testing":
        return import_module("theorycheck.testing")
    if name not in _HOMES:
        raise AttributeError(f"module 'theorycheck' has no attribute {name!r}")
    return getattr(import_module(f"theorycheck.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
