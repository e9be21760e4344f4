"""Experiment files, seeds, workers and stored results."""
