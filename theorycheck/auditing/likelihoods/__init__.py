"""Models beyond the built-in regressions, of which an audit sees only the log-likelihood."""
