"""Numbers as the findings write them."""

import re

from theorycheck.stats.estimate import Estimate, binomial_interval


def with_interval(estimate: Estimate, digits: int = 2) -> str:
    value, low, high = (signed(number, digits) for number in (estimate.value, *estimate.interval()))
    return f"{value} [{low}, {high}]"


def count_outside(count: int, trials: int) -> str:
    low, high = binomial_interval(count, trials)
    return f"{count:,} of {trials:,} outside [{low:.2%}, {high:.2%}]"


def signed(number: float, digits: int = 2) -> str:
    return (f"{number:z.{digits}f}" if abs(number) < 1e5 else f"{number:.2g}").replace("-", "−")


def quoted(text: str) -> str:
    """A user's text as Markdown's code, in which nothing is markup."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"
