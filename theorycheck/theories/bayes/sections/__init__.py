"""The tables of an experiment file that describe the model and the prior, and what they build."""
