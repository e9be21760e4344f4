"""The errors that theorycheck raises on purpose."""


class InputError(ValueError):
    """Bad input. The message names the cause, in one line."""


class FitError(InputError):
    """The log-posterior has no finite, unique maximum that Newton's method can reach."""
