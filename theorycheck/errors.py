"""The errors that theorycheck raises on purpose."""

from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the cause, in one line. It is a `ValueError`.

    Examples
    --------
    >>> tc.load_experiment("logistik")
    Traceback (most recent call last):
    theorycheck.errors.InputError: ...did you mean 'logistic'?...
    """


class FitError(InputError):
    """The log-posterior has no finite, unique maximum that Newton's method can reach. It is an `InputError`.

    Examples
    --------
    Separated data, under a flat prior:

    >>> tc.fit(tc.GLM([[-1.0], [1.0]], "binomial"), [0, 1])
    Traceback (most recent call last):
    theorycheck.errors.FitError: ...
    """


def unknown(kind: str, name: str, known: list[str]) -> str:
    """The message for a name that is not among those `known`."""
    by_case = {each.casefold(): each for each in known}
    close = [by_case[each] for each in get_close_matches(name.casefold(), by_case, n=1)]
    return f"unknown {kind} {name!r}; " + (
        f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(known)}"
    )
