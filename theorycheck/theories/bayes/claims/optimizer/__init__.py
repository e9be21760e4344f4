"""The optimizer that draws from a prior and weights by the likelihood."""
