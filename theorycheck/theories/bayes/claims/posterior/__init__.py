"""The posterior and its Gaussian approximation."""
