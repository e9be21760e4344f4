"""Log-densities, and how their data arise."""
