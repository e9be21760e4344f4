"""Check finite-sample Bayesian theory by simulation."""

from theorycheck.optimizers.maximization import maximize
from theorycheck.optimizers.scipy_method import minimize_method

__all__ = ["maximize", "minimize_method"]
