"""Gaussian regression on a nonlinear map."""

from theorycheck.models.nonlinear.calmed import Calmed
from theorycheck.models.nonlinear.regression import NonlinearRegression

__all__ = ["Calmed", "NonlinearRegression"]
