"""Rates, claims and models as assertions, for any pytest suite."""

from collections.abc import Callable, Mapping, Sequence
from math import ceil, log
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theorycheck.api import run
from theorycheck.engine.cells import describe
from theorycheck.engine.claims.rate import Rate
from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.config.grid import Grid, plain
from theorycheck.engine.config.section import under_key
from theorycheck.engine.config.user_code import arguments_for
from theorycheck.engine.findings.conclusion import conclude
from theorycheck.engine.findings.finding import Finding
from theorycheck.engine.functions import SINGLE, FunctionSimulator, ReturnedValues, as_row
from theorycheck.errors import InputError
from theorycheck.stats.estimate import error_rate
from theorycheck.stats.sequential import looks
from theorycheck.stats.statistics import StatisticName
from theorycheck.stats.verdict import Verdict
from theorycheck.theories.loading import load_experiment

if TYPE_CHECKING:
    from theorycheck.models.protocols import Model, Truth

RARE = 0.01  # by default a test draws enough to meet an event of this probability


def assert_rate(
    simulate: Callable[..., Any],
    sizes: Sequence[float] | Mapping[str, Any],
    *,
    exponent: float | Mapping[str, float] | None = None,
    formula: str | None = None,
    column: str = SINGLE,
    tolerance: float = 0.05,
    statistic: StatisticName = "mean",
    log_power: float = 0.0,
    one_sided: bool = False,
    min_draws: int | None = None,
    max_draws: int = 65_536,
    false_alarm: float = 0.001,
    seed: int = 0,
) -> Finding:
    """Assert that a statistic of a simulator has a rate, as `Rate` judges it.

    Parameters
    ----------
    simulate, sizes
        `simulate(n, rng)` and a list of n; or a function and a grid, as `Experiment` takes them.
    exponent, formula
        One of them: the power of the size, or those of the axes by name; or the rate as a formula.
    column
        The one to judge, if the function returns a dict.
    tolerance
        How far each slope may be from the claimed one.
    statistic
        "mean", "rms" or "median". It must be positive.
    log_power
        The rate is multiplied by the logarithm of the first axis to this power.
    one_sided
        A faster rate passes too.
    min_draws, max_draws
        The draws in each cell double from the first to the second, until the verdict is reached. The first default,
        688, meets an event of probability 1% but for a chance of `false_alarm`.
    false_alarm
        The most that a wrong answer can be likely, over all the doublings together.
    seed
        Of the draws.

    Returns
    -------
    Finding
        With the `exponents` and their errors.

    Examples
    --------
    >>> finding = tc.testing.assert_rate(
    ...     lambda n, p, rng: rng.chisquare(p) / n, {"n": [10, 1000], "p": [4, 64]}, exponent={"n": -1, "p": 1}
    ... )
    >>> round(finding.exponents["p"].value, 1)
    1.0
    """
    __tracebackhide__ = True
    if not 0 < false_alarm < 1 or min(max_draws, min_draws or max_draws) < 16:
        raise InputError("false_alarm must be between 0 and 1, and the draws at least 16")
    first = min(min_draws or max(16, ceil(log(false_alarm) / log(1 - RARE))), max_draws)
    function = simulate if isinstance(sizes, Mapping) else lambda n, rng: simulate(n, rng)
    with under_key("sizes"):
        grid = Grid(plain(sizes if isinstance(sizes, Mapping) else {"n": sizes}))
        if len(grid.cells) < 2 or (log_power and min(map(float, next(iter(grid.listed.values())))) <= 1):
            raise InputError("must be two or more different numbers, above 1 if there is a log_power")
    rate = _as_formula(grid, exponent, formula, log_power)
    claim = Rate(column, rate, "upper" if one_sided else "both", statistic, tolerance)

    streams = np.random.default_rng(seed).spawn(len(grid.cells))
    drawn: list[list[dict[str, float]]] = [[] for _ in grid.cells]
    for count, alpha in looks(first, max_draws, false_alarm):
        tables = []
        for cell, rng, rows in zip(grid.cells, streams, drawn, strict=True):
            arguments = arguments_for(function, {**cell, "rng": rng})
            rows += [as_row(function(**arguments), cell) for _ in range(count - len(rows))]
            tables.append(pd.DataFrame({**cell, "block": 0, **claim.measure(ReturnedValues(cell, rows))}))
            if broken := np.count_nonzero(~np.isfinite(tables[-1][column])):
                raise AssertionError(f"{broken} of {count} values at {describe(cell)} are not finite (seed {seed})")
        table = pd.concat(tables, ignore_index=True)
        with error_rate(alpha):
            conditions = table[[*grid.axes, "block"]].drop_duplicates()
            finding = conclude(column, claim, FunctionSimulator(function).evidence(table, conditions, grid))
            negative = "high" in finding.points and (finding.points.high < 0).any()
        # Rare events can leave every draw the same for a while, which would pass for certainty.
        too_soon = count < min(8 * first, max_draws) and any(each[column].nunique() == 1 for each in tables)
        if negative or (finding.verdict is not Verdict.INCONCLUSIVE and not too_soon):
            break
    if finding.verdict is Verdict.HOLDS:
        return finding

    decided = negative or finding.verdict is Verdict.VIOLATED
    raise AssertionError(
        f"{'The slope is not' if decided else 'The budget ran out before the slope was seen to be'} "
        f"{'at most ' if one_sided else ''}that of {rate}, to within {tolerance:g}.\n"
        f"  {finding.measured}\n  {finding.reading}{_details(finding)}\n  {count} draws in each cell, seed {seed}"
    )


def _details(finding: Finding) -> str:
    return "".join(f"\n  {heading}: {text}" for heading, text in finding.details.items())


def _as_formula(grid: Grid, exponent: float | Mapping[str, float] | None, formula: str | None, log_power: float) -> str:
    first = next(iter(grid.listed))
    if (exponent is None) == (formula is None):
        raise InputError("give either an exponent or a formula")
    if exponent is not None:
        powers = exponent if isinstance(exponent, Mapping) else {first: exponent}
        formula = " * ".join(f"{axis}**{float(power)!r}" for axis, power in powers.items())
    return f"({formula}) * log({first})**{float(log_power)!r}" if log_power else str(formula)


def assert_claim(
    experiment: Experiment | str | Path,
    claim: str | None = None,
    *,
    verdict: Literal["holds", "violated"] | None = None,
    profile: ProfileName = "quick",
    max_replicates: int | None = None,
    false_alarm: float = 0.01,
    seed: int = 0,
    jobs: int = 1,
) -> dict[str, Finding]:
    """Assert that one claim of an experiment, or each, gets a verdict.

    Parameters
    ----------
    experiment
        An object, a shipped name or a file.
    claim
        By default, all.
    verdict
        By default the one that the file expects, or else "holds".
    profile, max_replicates
        While a claim is inconclusive its replicates double, from the profile's up to this: by default 8 times as many.
    false_alarm
        The most that a wrong answer can be likely, over all the claims and doublings together.
    seed, jobs
        As for `run`.

    Returns
    -------
    dict
        The `Finding` of each claim.

    Examples
    --------
    >>> experiment = tc.Experiment(
    ...     simulate=lambda n, rng: rng.uniform() / n, grid={"n": [10]}, claims=[tc.Bound("value", "1/n")], replicates=8
    ... )
    >>> print(tc.testing.assert_claim(experiment)["value"].verdict)
    holds
    """
    __tracebackhide__ = True

    loaded = experiment if isinstance(experiment, Experiment) else load_experiment(experiment)
    if verdict not in {None, Verdict.HOLDS, Verdict.VIOLATED} or not 0 < false_alarm < 1:
        raise InputError("verdict must be 'holds' or 'violated', and false_alarm between 0 and 1")
    wanted = {
        name: verdict or loaded.expect.get(name, Verdict.HOLDS)
        for name in ([loaded.claim_id(claim)] if claim else loaded.claims)
    }
    loaded.check_runnable(profile)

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
        + "".join(f"\n  {text}" for text in (finding.measured, finding.reading) if text)
        + _details(finding)
        + (f"\n  premises: {finding.premises}" if finding.premises else "")
        for name, finding in findings.items()
        if finding.verdict != wanted[name]
    ]
    if failures:
        raise AssertionError("\n".join([*failures, f"  experiment {loaded.name}, seed {seed}"]))
    return findings


def check_model(
    model: "Model", truth: "Truth | ArrayLike | None" = None, *, replicates: int = 4000, seed: int = 0
) -> None:
    """Assert that a model agrees with itself. The `AssertionError` lists each fault.

    For L and E L it tests one point against a batch, each derivative against differences to 0.1%, the remainder, any
    curvature bound, and the values outside the domain. For the score it tests the mean, the variance and any stated
    cumulant against simulated data sets, which must be drawn from the `rng` that is given.

    Parameters
    ----------
    model
        The test is sharpest at a small n, where it is least quadratic.
    truth
        A `Truth` or a vector, around which it is tested; 0 by default.
    replicates
        Simulated data sets. The default shows a variance that is 15% off.
    seed
        Of those.

    Examples
    --------
    >>> tc.testing.check_model(tc.GLM(np.eye(2), "poisson", repeats=5), [0.5, -0.5])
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
