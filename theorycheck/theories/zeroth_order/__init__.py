"""Random search and gradient estimators."""
