"""`method="weights"`: how the prior changes from one weighted step to the next."""
