"""The score and the pMLE."""
