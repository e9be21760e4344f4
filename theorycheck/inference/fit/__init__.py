"""The mode of a posterior, and the Gaussian fitted there."""
