"""Check finite-sample Bayesian theory by simulation."""

from theorycheck.optimizers.maximization import maximize

__all__ = ["maximize"]
