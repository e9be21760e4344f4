"""The default method, which fits a quadratic to its draws."""
