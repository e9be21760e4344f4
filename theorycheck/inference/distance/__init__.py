"""How far a posterior is from its Gaussian."""
