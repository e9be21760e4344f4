"""The judges that all claims share. Each turns estimates into a finding, and `combine` makes one of several."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theorycheck.engine.claim import Finding
from theorycheck.engine.wording import count_outside, with_interval
from theorycheck.stats.estimate import Estimate, binomial_interval
from theorycheck.stats.verdict import Side, Verdict, all_at_most, all_shares_at_most, all_within, jointly, sharpness

MARGIN = 0.05  # on an exponent: no finite grid is exactly a power law
DIMENSION_MARGIN = 0.2  # on that of a dimension, whose range is always short


def judge_exponent(
    axis: str, exponents: Sequence[Estimate], claimed: float, *, side: Side = "upper", margin: float = MARGIN
) -> Finding:
    """Is every one of these exponents the claimed one; or at most, or at least that? The worst is shown."""
    gaps = [each.shifted(-claimed) for each in exponents]
    verdict, worst = all_within(gaps, margin, side), farthest(gaps, 0, side)
    attained = sharpness(verdict, worst.scaled(-1 if side == "lower" else 1).interval(), -margin)
    return Finding(
        verdict,
        f"slope in {axis}: {with_interval(worst.shifted(claimed), 3)}",
        sharpness="" if side == "both" else f"{attained} in {axis}",
        exponents={axis: worst.shifted(claimed)},
    )


def judge_limit(label: str, estimates: Sequence[Estimate], target: float, tolerance: float) -> Finding:
    """Is every one of these within `tolerance` of `target`? The farthest is shown."""
    verdict = all_within([each.shifted(-target) for each in estimates], tolerance)
    return Finding(verdict, f"{label}: {with_interval(farthest(estimates, target), 3)}")


def judge_bound(label: str, estimates: Sequence[Estimate], limit: float) -> Finding:
    """Is every one of these at most `limit`? The largest is shown."""
    verdict, largest = all_at_most(estimates, limit), farthest(estimates, limit, "upper")
    finding = Finding(verdict, f"{label}: {with_interval(largest, 3)}")
    return with_share(finding, largest.scaled(1 / limit)) if limit > 0 else finding


def judge_probability(label: str, tests: Sequence[tuple[ArrayLike, float]]) -> Finding:
    """Each test has outcomes, and a positive limit on their probability. That nearest to its limit is shown."""
    outcomes, limit = max(tests, key=lambda test: (np.mean(np.asarray(test[0])) / test[1], -test[1]))
    share, (low, high) = np.mean(np.asarray(outcomes)), binomial_interval(int(np.sum(outcomes)), np.size(outcomes))
    finding = Finding(all_shares_at_most(tests), f"{label}: {share:.2g} [{low:.2g}, {high:.2g}] against {limit:.2g}")
    stderr = np.sqrt(share * (1 - share) / np.size(outcomes))
    return with_share(finding, Estimate(share, stderr).scaled(1 / limit), (low / limit, high / limit))


def judge_every(exceptions: ArrayLike, largest_share: float) -> Finding:
    """For a bound that no replicate may break. `largest_share` is the most of it that any of them uses."""
    count = int(np.sum(exceptions))
    finding = Finding(Verdict.VIOLATED if count else Verdict.HOLDS, count_outside(count, np.size(exceptions)))
    return with_share(finding, Estimate(largest_share, 0.0))


def with_share(finding: Finding, share: Estimate, interval: tuple[float, float] | None = None) -> Finding:
    """`share` is the largest statistic/bound; NaN where a ratio means nothing."""
    if np.isnan(share.value):
        return finding
    attained = sharpness(finding.verdict, interval or share.interval())
    return replace(finding, constant=float(share.value), constant_stderr=float(share.stderr), sharpness=attained)


def combine(*parts: Finding, points: Iterable[dict[str, Any]] | pd.DataFrame = (), **fields: Any) -> Finding:
    """A statement that holds if all its parts do. `fields` replace what the parts give."""
    closest = max(parts, key=lambda part: -np.inf if part.constant is None else part.constant)
    finding = Finding(
        jointly(part.verdict for part in parts),
        "; ".join(part.measured for part in parts if part.measured),
        sharpness=", ".join(part.sharpness for part in parts if part.sharpness),
        reading=" ".join(part.reading for part in parts if part.reading),
        points=pd.DataFrame(points),
        exponents={name: each for part in parts for name, each in part.exponents.items()},
        details={heading: text for part in parts for heading, text in part.details.items()},
        constant=closest.constant,
        constant_stderr=closest.constant_stderr,
    )
    return replace(finding, **fields)


def farthest(estimates: Iterable[Estimate], target: float, side: Side = "both") -> Estimate:
    sign = {"upper": 1, "lower": -1}.get(side)
    return max(estimates, key=lambda each: sign * each.value if sign else abs(each.value - target))
