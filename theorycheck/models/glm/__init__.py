"""Regressions on a linear predictor."""
