"""Rates, claims and models as assertions, for any pytest suite."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import ArrayLike

from theorycheck.errors import InputError, unknown
from theorycheck.stats.estimate import Estimate, error_rate
from theorycheck.stats.exponents import local_slopes, slope
from theorycheck.stats.sequential import STATISTICS, looks
from theorycheck.stats.verdict import Verdict, at_most, jointly

if TYPE_CHECKING:
    from theorycheck.engine.claim import Finding
    from theorycheck.engine.config.experiment import Experiment, ProfileName
    from theorycheck.models.protocols import Model, Truth


@dataclass(frozen=True)
class RateCheck:
    slope: Estimate
    local_slopes: list[Estimate]
    draws: int  # at each size


def assert_rate(
    simulate: Callable[[int, np.random.Generator], float],
    sizes: Sequence[int],
    *,
    exponent: float,
    tolerance: float = 0.05,
    statistic: Literal["mean", "rms", "median"] = "mean",
    log_power: float = 0.0,
    one_sided: bool = False,
    min_draws: int = 128,
    max_draws: int = 65_536,
    false_alarm: float = 0.001,
    seed: int = 0,
) -> RateCheck:
    """Assert that, over `sizes`, the `statistic` of `simulate(n, rng)` over (log n)^log_power has slope `exponent`.

    With `one_sided`, a smaller slope passes too. The draws at each size double, from `min_draws` to `max_draws`, until
    the slope's interval is inside or outside the tolerance. A wrong answer, either way, has probability at most
    `false_alarm`, provided that `min_draws` are enough to meet any rare event that matters.
    """
    __tracebackhide__ = True
    sizes = sorted(sizes)
    if statistic not in STATISTICS:
        raise InputError(unknown("statistic", statistic, list(STATISTICS)))
    if len(set(sizes)) < max(2, len(sizes)) or sizes[0] <= (1 if log_power else 0):
        raise InputError("sizes must be two or more different positive numbers, above 1 if there is a log_power")
    if not (tolerance > 0 and 0 < false_alarm < 1 and min(min_draws, max_draws) >= 16):
        raise InputError("tolerance must be positive, false_alarm between 0 and 1, and the draws at least 16")

    streams = np.random.default_rng(seed).spawn(len(sizes))
    drawn: list[list[float]] = [[] for _ in sizes]
    for count, alpha in looks(min(min_draws, max_draws), max_draws, false_alarm):
        for n, rng, values in zip(sizes, streams, drawn, strict=True):
            values += [float(simulate(n, rng)) for _ in range(count - len(values))]
            if broken := np.count_nonzero(~np.isfinite(values)):
                raise AssertionError(f"{broken} of {count} values at n = {n} are not finite (seed {seed})")
        levels = [
            STATISTICS[statistic](np.array(values)).scaled(np.log(n) ** -log_power if log_power else 1.0)
            for n, values in zip(sizes, drawn, strict=True)
        ]
        check = RateCheck(slope(sizes, levels), local_slopes(sizes, levels), count)
        with error_rate(alpha):
            if negative := [f"{level} at n = {n}" for n, level in zip(sizes, levels, strict=True) if level.high < 0]:
                raise AssertionError(f"a slope needs a positive statistic, but it is {negative[0]} (seed {seed})")
            low, high = check.slope.interval()
        from_below = [] if one_sided else [at_most((-high, -low), tolerance - exponent)]
        # Rare events can leave every draw the same for a while, which would pass for certainty.
        too_soon = count < min(8 * min_draws, max_draws) and any(level.stderr == 0 for level in levels)
        verdict = (
            Verdict.INCONCLUSIVE if too_soon else jointly([at_most((low, high), exponent + tolerance), *from_below])
        )
        if verdict is Verdict.HOLDS:
            return check
        if verdict is Verdict.VIOLATED:
            break

    wanted = f"at most {exponent:g} + {tolerance:g}" if one_sided else f"{exponent:g} ± {tolerance:g}"
    outcome = (
        "The slope is not" if verdict is Verdict.VIOLATED else "The budget ran out before the slope was seen to be"
    )
    raise AssertionError(
        f"{outcome} {wanted}.\n"
        f"  slope of the {statistic}: {check.slope.value:.4f}, interval [{low:.4f}, {high:.4f}]\n"
        f"  local slopes: {', '.join(map(str, check.local_slopes))}\n"
        f"  {statistic} at n = {', '.join(map(str, sizes))}: {', '.join(map(str, levels))}\n"
        f"  {count} draws at each size, seed {seed}"
        + ("\n  a slope needs a positive statistic at every size" if np.isnan(check.slope.value) else "")
    )


def assert_claim(
    experiment: "Experiment | str | Path",
    claim: str | None = None,
    *,
    verdict: Literal["holds", "violated"] | None = None,
    profile: "ProfileName" = "quick",
    max_replicates: int | None = None,
    false_alarm: float = 0.01,
    seed: int = 0,
    jobs: int = 1,
) -> "dict[str, Finding]":
    """Assert that one claim of an experiment, or each, gets `verdict`: by default the file's, or else "holds".

    While a claim is inconclusive its replicates double, from the profile's up to `max_replicates` (8 times as many).
    """
    __tracebackhide__ = True
    from theorycheck.api import run
    from theorycheck.engine.config.experiment import Experiment
    from theorycheck.engine.run.preflight import check_runnable
    from theorycheck.theories.loading import load_experiment

    loaded = experiment if isinstance(experiment, Experiment) else load_experiment(experiment)
    if verdict not in {None, Verdict.HOLDS, Verdict.VIOLATED} or not 0 < false_alarm < 1:
        raise InputError("verdict must be 'holds' or 'violated', and false_alarm between 0 and 1")
    wanted = {name: verdict or loaded.expect.get(name, Verdict.HOLDS) for name in ([claim] if claim else loaded.claims)}
    check_runnable([loaded.replace(claims=list(wanted))], profile, seed)

    findings: dict[str, Finding] = {}
    first, open_claims = loaded.profiles[profile].replicates, list(wanted)
    budget = 8 * first if max_replicates is None else max_replicates
    for replicates, alpha in looks(min(first, budget), budget, false_alarm):
        study = run(loaded.replace(claims=open_claims, replicates=replicates), profile=profile, seed=seed, jobs=jobs)
        with error_rate(alpha / len(wanted)):
            findings |= study.runs[0].findings
        open_claims = [name for name, finding in findings.items() if finding.verdict is Verdict.INCONCLUSIVE]
        if not open_claims:
            break

    failures = [
        f"{name} is {finding.verdict}, not {wanted[name]}"
        + (f": the budget of {budget} replicates a cell ran out" if name in open_claims else "")
        + f"\n  {finding.measured}\n  {finding.reading}\n  premises: {finding.premises}"
        for name, finding in findings.items()
        if finding.verdict != wanted[name]
    ]
    if failures:
        raise AssertionError("\n".join([*failures, f"  experiment {loaded.name}, seed {seed}"]))
    return findings


def check_model(
    model: "Model", truth: "Truth | ArrayLike | None" = None, *, replicates: int = 4000, seed: int = 0
) -> None:
    """Assert that a model agrees with itself around `truth`, which is 0 by default.

    For L and E L: shapes, derivatives against differences, the remainder, any curvature bound, and the values outside
    the domain. For the score, or S: its mean, variance and cumulant against `replicates` simulated data sets.
    """
    __tracebackhide__ = True
    from theorycheck.inference.self_check import LEAST_REPLICATES, SelfCheck
    from theorycheck.models.protocols import Model, Truth

    if not isinstance(model, Model) or replicates < LEAST_REPLICATES:
        raise InputError(f"check_model needs a Model, and at least {LEAST_REPLICATES} replicates")
    if missing := [name for name in ("dimension", "sample_size") if not hasattr(model, name)]:
        raise AssertionError(f"{type(model).__name__} must set {missing[0]}")
    if not isinstance(truth, Truth):
        truth = Truth(np.zeros(model.dimension) if truth is None else np.asarray(truth, dtype=float))
    model.check_truth(truth)
    if faults := list(dict.fromkeys(SelfCheck(model, truth, np.random.default_rng(seed)).faults(replicates))):
        raise AssertionError("\n  ".join([f"{type(model).__name__} fails its check (seed {seed}):", *faults]))
