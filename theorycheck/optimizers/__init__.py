"""Optimizers that see only the values of a function."""
