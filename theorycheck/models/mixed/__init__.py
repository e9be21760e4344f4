"""Regression with one random intercept."""
