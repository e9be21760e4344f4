"""Experiments, their files, and users' code."""
