"""Rates, claims and models as assertions, for any pytest suite."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from math import ceil, log
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theorycheck.api import run
from theorycheck.engine.cells import DREW, Axes, cells, describe
from theorycheck.engine.claims.asymptotics import directions_of
from theorycheck.engine.claims.rate import Rate
from theorycheck.engine.columns import CONDITIONS
from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.config.grid import Grid, plain
from theorycheck.engine.config.section import under_key
from theorycheck.engine.config.user_code import arguments_for
from theorycheck.engine.findings.conclusion import conclude
from theorycheck.engine.findings.finding import Finding
from theorycheck.engine.functions import (
    RETURNED,
    SINGLE,
    FunctionSimulator,
    ReturnedValues,
    Row,
    as_row,
    refuse_floats_for_integers,
    state_of,
)
from theorycheck.errors import InputError
from theorycheck.stats.estimate import error_rate
from theorycheck.stats.sequential import looks
from theorycheck.stats.statistics import StatisticName
from theorycheck.stats.verdict import Verdict
from theorycheck.theories.loading import load_experiment
lazy from theorycheck.inference.self_check import LEAST_REPLICATES, SelfCheck
lazy from theorycheck.models.protocols import Model, Truth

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
    along: str | Sequence[str] | None = None,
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
        The one to judge, if the function returns a dict; or a formula in them, as for `Rate`.
    tolerance
        How far each slope may be from the claimed one.
    statistic
        "mean", "rms" or "median". It must have the sign of the rate.
    log_power
        The rate is multiplied by the logarithm of the size to this power. Of several axes, the size is n.
    one_sided
        A faster rate passes too.
    along
        As for `Rate`. A list of sizes is called n, so "n -> 0" says that they are steps.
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
        if len(grid.cells) < 2:
            raise InputError("must be two or more different numbers")
    rate = _as_formula(grid, exponent, formula, log_power)
    claim = Rate(column, rate, "upper" if one_sided else "both", statistic, tolerance, along=along)
    claim.check_grid(grid, ())
    for axis in set(exponent) - set(directions_of(claim.along)) if along and isinstance(exponent, Mapping) else ():
        raise InputError(f"exponent: {axis} is not in along, so its power would not be tested")
    simulator = FunctionSimulator(function, claim.mentions())

    streams = np.random.default_rng(seed).spawn(len(grid.cells))
    drawn = [_Draws(simulator, cell, rng) for cell, rng in zip(grid.cells, streams, strict=True)]
    for count, alpha in looks(first, max_draws, false_alarm):
        blocks = [each.up_to(count) for each in drawn]
        tables = {name: pd.concat([each[name] for each in blocks], ignore_index=True) for name in blocks[0]}
        table = simulator.claim_tables(tables, {SINGLE: claim})[SINGLE]
        for cell in cells(table):
            if broken := np.count_nonzero(~np.isfinite(cell.rows.filter(claim.mentions() - {*cell.axes})).all(axis=1)):
                raise AssertionError(
                    f"{broken} of {count} values at {describe(cell.axes)} are not finite (seed {seed})"
                )
        with error_rate(alpha):
            finding = conclude(SINGLE, claim, simulator.evidence(table, tables[CONDITIONS], grid))
        negative = "high" in finding.points and (finding.points.query("statistic == 'ratio'").high < 0).any()
        # Rare events can leave every draw the same for a while, which would pass for certainty.
        too_soon = count < min(8 * first, max_draws) and any(each.are_all_alike for each in drawn)
        if negative or not (finding.needs_replicates or too_soon):
            break
    if finding.verdict is Verdict.HOLDS:
        return finding

    if negative or finding.verdict is Verdict.VIOLATED:
        start = "The slope is not"
    else:
        start = (
            "The budget ran out before the slope was seen to be"
            if finding.needs_replicates
            else "The slope cannot be seen to be"
        )
    raise AssertionError(
        f"{start} {'at most ' if one_sided else ''}that of {rate}, to within {tolerance:g}.\n"
        f"  {finding.measured}\n  {finding.reading}{_details(finding)}\n  {count} draws in each cell, seed {seed}"
    )


class _Draws:
    """The calls in one cell so far. The first is made twice, to see that the stream fixes it."""

    def __init__(self, simulator: FunctionSimulator, cell: Axes, rng: np.random.Generator) -> None:
        self.function, self.cell, self.rng, self.start = simulator.function, cell, rng, state_of(rng)
        try:
            again, self.rows = self._call(deepcopy(rng), 1), self._call(rng, 1)
        except TypeError:
            refuse_floats_for_integers(self.function, cell, rng)
            raise
        simulator.check_repeats(cell, zip(self.rows, again, strict=True))

    @property
    def drew(self) -> bool:
        return state_of(self.rng) != self.start

    @property
    def are_all_alike(self) -> bool:
        return self.drew and any(
            all(row.get(name) == value for row in self.rows) for name, value in self.rows[0].items()
        )

    def up_to(self, calls: int) -> dict[str, pd.DataFrame]:
        """As the tables of one block."""
        self.rows += self._call(self.rng, calls - 1 - len(self.rows))
        place = {**self.cell, "block": 0}
        returned = pd.DataFrame({**place, **ReturnedValues.of(self.cell, self.rows).values})
        return {RETURNED: returned, CONDITIONS: pd.DataFrame([{**place, DREW: self.drew}])}

    def _call(self, rng: np.random.Generator, count: int) -> list[Row]:
        arguments = arguments_for(self.function, {**self.cell, "rng": rng})
        return [as_row(self.function(**arguments), self.cell) for _ in range(count)]


def _details(finding: Finding) -> str:
    return "".join(f"\n  {heading}: {text}" for heading, text in finding.details.items())


def _as_formula(grid: Grid, exponent: float | Mapping[str, float] | None, formula: str | None, log_power: float) -> str:
    if (exponent is None) == (formula is None):
        raise InputError("give either an exponent or a formula")
    if exponent is not None:
        powers = exponent if isinstance(exponent, Mapping) else {_size(grid): exponent}
        for axis in [axis for axis in powers if len(grid.values(axis)) == 1]:
            raise InputError(f"exponent: {axis} has only one value, so its power cannot be tested")
        formula = " * ".join(f"{axis}**{float(power)!r}" for axis, power in powers.items())
    if log_power and min(map(float, grid.values(_size(grid)))) <= 1:
        raise InputError("sizes: must be above 1 if there is a log_power")
    return f"({formula}) * log({_size(grid)})**{float(log_power)!r}" if log_power else str(formula)


def _size(grid: Grid) -> str:
    """The axis that a lone exponent, or a logarithm, is of."""
    varied = [axis for axis, values in grid.listed.items() if grid.is_numeric(axis) and len(values) > 1]
    if "n" not in grid.listed and len(varied) != 1:
        raise InputError("of several axes none is called n, so give the exponents by name, or a formula")
    return "n" if "n" in grid.listed else varied[0]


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
        open_claims = [name for name, finding in findings.items() if finding.needs_replicates]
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


def check_model(model: Model, truth: Truth | ArrayLike | None = None, *, replicates: int = 4000, seed: int = 0) -> None:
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
    if not isinstance(model, Model) or replicates < LEAST_REPLICATES:
        raise InputError(f"check_model needs a Model, and at least {LEAST_REPLICATES} replicates")
    if missing := [name for name in ("dimension", "sample_size") if not hasattr(model, name)]:
        raise AssertionError(f"{type(model).__name__} must set {missing[0]}")
    if not isinstance(truth, Truth):
        truth = Truth(np.zeros(model.dimension) if truth is None else np.asarray(truth, dtype=float))
    model.check_truth(truth)
    if faults := list(dict.fromkeys(SelfCheck(model, truth, np.random.default_rng(seed)).faults(replicates))):
        raise AssertionError("\n  ".join([f"{type(model).__name__} fails its check (seed {seed}):", *faults]))
