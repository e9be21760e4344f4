"""Spokoiny's finite-sample theory of the posterior."""
