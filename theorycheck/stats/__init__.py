"""Estimates with errors, exponent fits and verdicts. Nothing here knows a model."""
