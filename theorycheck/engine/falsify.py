"""A search for the cell in which a claim comes nearest to failing, and a test of it there on fresh seeds."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import tomli_w
from scipy import optimize
from scipy.stats import qmc

from theorycheck.arrays import Array
from theorycheck.engine.cells import Value
from theorycheck.engine.claims.base import Claim
from theorycheck.engine.claims.evidence import Evidence
from theorycheck.engine.claims.limit import Limit
from theorycheck.engine.claims.rate import Rate
from theorycheck.engine.config.experiment import Experiment, ProfileName
from theorycheck.engine.config.grid import WHERE, Grid
from theorycheck.engine.config.ranges import Range, ranges_of
from theorycheck.engine.findings.finding import Finding
from theorycheck.engine.run.plan import Plan
from theorycheck.engine.run.preflight import check_plans, try_simulators
from theorycheck.engine.run.runner import carry_out
from theorycheck.engine.run.workers import Workers
from theorycheck.engine.store.results import Run
from theorycheck.errors import InputError
from theorycheck.stats.estimate import error_rate
from theorycheck.stats.sequential import looks
from theorycheck.stats.verdict import Verdict

LEAST_BUDGET = 20
EXPLORED, FINALISTS = 0.55, 0.05  # shares of the budget; the rest refines
POPULATION = 10
CONFIRMATION = 4, 32  # times the experiment's replicates: at first, and at most
GROUPS = 8  # of blocks, for the error of the ratio
LINE = 4  # values of each axis on which a rate or a limit is confirmed
SIGNS = {"upper": (1,), "lower": (-1,), "both": (1, -1)}  # a rate fails where its ratio is largest, or least


@dataclass(frozen=True, eq=False, kw_only=True)
class WorstCase:
    """What `falsify` found.

    Attributes
    ----------
    claim, cell
        The claim's name, and the value of each axis in the worst cell.
    ratio, stderr
        Statistic/bound there, on fresh seeds, and its standard error.
    verdict, finding
        The judgement of that last run. If the claim holds there, but failed replicates leave it open in another cell,
        they are that cell's.
    experiment, toml
        An experiment that repeats it, and the same as a file.
    searched
        A row for each cell that was tried. Its `ratio` is NaN where the cell was invalid or too many replicates failed.

    Examples
    --------
    >>> experiment = tc.Experiment(
    ...     simulate=lambda a, rng: a * rng.uniform(), grid={"a": [0.5]}, claims=[tc.Bound("value", 1)], replicates=8
    ... )
    >>> found = tc.falsify(experiment, {"a": (0.0, 2.0)}, budget=20, jobs=1)
    >>> found.cell["a"] > 1, found.verdict.value
    (True, 'violated')
    """

    claim: str
    cell: dict[str, Value]
    ratio: float
    stderr: float
    verdict: Verdict
    finding: Finding = field(repr=False)
    experiment: Experiment = field(repr=False)
    searched: pd.DataFrame = field(repr=False)

    @property
    def toml(self) -> str:
        return tomli_w.dumps(self.experiment.model_dump(mode="json", exclude_none=True))


@dataclass(frozen=True, eq=False, kw_only=True)
class Search:
    """For an experiment with one claim."""

    experiment: Experiment
    ranges: dict[str, Range]
    profile: ProfileName
    seed: int
    workers: Workers
    jobs: int
    _ratios: dict[tuple[Value, ...], float] = field(default_factory=dict)
    _suspects: dict[tuple[Value, ...], tuple[bool, int]] = field(default_factory=dict)  # violated? and the failures
    _obstacles: list[str] = field(default_factory=list)

    @classmethod
    def over(cls, experiment: Experiment, ranges: Mapping[str, Any], profile: ProfileName, **more: Any) -> Search:
        grid = experiment.grid_of(profile)
        return cls(experiment=experiment, ranges=ranges_of(ranges, grid), profile=profile, **more)

    def worst_case(self, budget: int, false_alarm: float) -> WorstCase:
        finalists = max(2, round(FINALISTS * budget))
        self._explore_and_refine(round(EXPLORED * budget), budget - finalists)
        searched = pd.DataFrame(list(self._ratios), columns=list(self.ranges)).assign(ratio=self._ratios.values())
        ranked = sorted(
            (cell for cell, ratio in self._ratios.items() if not np.isnan(ratio)), key=self._ratios.__getitem__
        )
        # A cell without a ratio may break the claim all the same, or hide that behind its failures.
        suspects = [max(self._suspects, key=self._suspects.__getitem__)] if self._suspects else []
        if not ranked and not any(is_violated for is_violated, _ in self._suspects.values()):
            raise InputError(f"{self.experiment.source}: no cell gave a statistic/bound: {self._obstacles[0]}")
        signs = SIGNS[self._claim.side if isinstance(self._claim, Rate) else "upper"] if ranked else ()
        cells = list(dict.fromkeys([*(self._leader(ranked[::sign][-finalists:], sign) for sign in signs), *suspects]))
        found = []
        for cell in cells:
            found.append(self._confirm(cell, false_alarm / len(cells), searched))
            if found[-1].verdict is Verdict.VIOLATED:
                return found[-1]
        last = next((each for each in found if each.verdict is not Verdict.HOLDS), found[0])
        return replace(found[0], verdict=last.verdict, finding=last.finding)

    @cached_property
    def _claim(self) -> Claim:
        (claim,) = self.experiment.workload(self.profile).claims.values()
        return claim

    def _leader(self, cells: Sequence[tuple[Value, ...]], sign: int) -> tuple[Value, ...]:
        """The most extreme of many noisy ratios is partly luck, so the best few are measured once more."""
        again = sign * np.array(self._measure(cells, "second look"))
        return cells[int(np.argmax(np.nan_to_num(again, nan=-np.inf)))]

    def _explore_and_refine(self, explored: int, budget: int) -> None:
        """Sobol's points cover the ranges. Differential evolution then starts from the best, and from around it."""
        rng, size = np.random.default_rng(abs(self.seed)), len(self.ranges)
        points = qmc.Sobol(size, rng=rng).random_base2(int(np.ceil(np.log2(explored))))[:explored]
        leaders = points[np.argsort(self._loss(points.T, budget), kind="stable")[: POPULATION // 3]]
        around = qmc.LatinHypercube(size, rng=rng).random(POPULATION - len(leaders)) - 1 / 2
        optimize.differential_evolution(
            self._loss,
            [(0, 1)] * size,
            args=(budget,),
            init=np.clip([*leaders, *(leaders[0] + around * 1.5 * explored ** (-1 / size))], 0, 1),
            maxiter=budget // POPULATION,
            tol=0,
            polish=False,
            vectorized=True,
            updating="deferred",
            rng=rng,
        )

    def _loss(self, points: Array, budget: int) -> Array:
        """For points of the unit cube, one in each column. A cell is measured once, and none beyond the budget."""
        cells = [tuple(each.at(u) for each, u in zip(self.ranges.values(), point, strict=True)) for point in points.T]
        new = [cell for cell in dict.fromkeys(cells) if cell not in self._ratios][: budget - len(self._ratios)]
        self._ratios.update(zip(new, self._measure(new, "search"), strict=True))
        ratios = np.array([self._ratios.get(cell, np.nan) for cell in cells])
        sign = SIGNS[self._claim.side][0] if isinstance(self._claim, Rate) else 1
        return np.where(np.isnan(ratios), 1e100, -sign * np.clip(ratios, -1e99, 1e99))

    def _measure(self, cells: Sequence[tuple[Value, ...]], stage: str) -> list[float]:
        plans: dict[tuple[Value, ...], Plan] = {}
        for cell in cells:
            try:
                experiment = self._at(cell, f"{self.experiment.name} {stage} {len(plans)}", judged=False)
                plans[cell] = Plan(experiment, self.profile, self.seed)
            except InputError as error:
                self._obstacles.append(str(error).removeprefix(f"{self.experiment.source}: "))
        if not self._ratios:
            self._check(list(plans.values())[:1])
        ratios = {}
        for cell, run in zip(plans, carry_out(list(plans.values()), self.workers), strict=True):
            ratios[cell], (finding,) = self._ratio(run), run.findings.values()
            if finding.failures or (np.isnan(ratios[cell]) and finding.verdict is Verdict.VIOLATED):
                self._suspects[cell] = finding.verdict is Verdict.VIOLATED, finding.failures
        return [ratios.get(cell, np.nan) for cell in cells]

    def _confirm(self, cell: tuple[Value, ...], false_alarm: float, searched: pd.DataFrame) -> WorstCase:
        """Another name gives other seeds. The replicates double until there is a verdict."""
        name, (claim,) = f"{self.experiment.name}-worst", self.experiment.claims
        first, most = (factor * self.experiment.profiles[self.profile].replicates for factor in CONFIRMATION)
        for replicates, alpha in looks(first, most, false_alarm):
            run = self._run(self._at(cell, name, replicates=replicates, lines=self._lines(cell)))
            with error_rate(alpha):
                finding = run.findings[claim]
            if not finding.needs_replicates:
                break
        alone = self._run(self._at(cell, name, replicates=replicates, judged=False)) if self._lines(cell) else run
        left_out = [self._ratio(_without_group(alone, group)) for group in range(GROUPS)]
        with np.errstate(invalid="ignore"):
            stderr = float(np.std(left_out) * np.sqrt(GROUPS - 1))
        return WorstCase(
            claim=claim,
            cell=dict(alone.experiment.grid_of(self.profile).cells[0]),
            ratio=self._ratio(alone),
            stderr=stderr,
            verdict=finding.verdict,
            finding=finding,
            experiment=run.experiment,
            searched=searched,
        )

    def _lines(self, cell: tuple[Value, ...]) -> dict[str, Any]:
        """No single cell can refute a rate or a limit. It is judged on lines through the cell, one along each axis."""
        claim, grid = self._claim, self.experiment.grid_of(self.profile)
        ends = {axis: _values(each)[:1] for axis, each in self.ranges.items()}
        searched = Grid({**grid.table, **ends, WHERE: None})
        moving = claim.asymptotic_axes(
            Evidence(cells=[], grid=searched, measured_axes=self.experiment.simulator.measured_axes)
        )
        if isinstance(claim, Limit) and not claim.along:  # an axis that only the search varies is a parameter
            moving = {axis for axis in moving if len(grid.values(axis)) > 1}
        elif isinstance(claim, Rate) and not claim.along:  # so is a real number that the formula does not name
            whole = {axis for axis, value in zip(self.ranges, cell, strict=True) if isinstance(value, int)}
            moving &= (
                whole | searched.inputs(claim.mentions()) | {axis for axis in grid.axes if len(grid.values(axis)) > 1}
            )
        own = {
            axis: value
            for axis, value in zip(self.ranges, cell, strict=True)
            if axis in moving and searched.is_numeric(axis)
        }
        lines: dict[str, Any] = {
            axis: list(dict.fromkeys([value, *_values(self.ranges[axis])])) for axis, value in own.items()
        }
        # Through a corner of a region such lines leave it at once, so two axes then get all their combinations.
        if len(own) > (2 if getattr(claim, "where", None) else 1):
            cross = " + ".join(f"({axis} != {value!r})" for axis, value in own.items()) + " <= 1"
            lines[WHERE] = f"{cross} and ({grid.table[WHERE]})" if WHERE in grid.table else cross
        return lines

    def _at(
        self, cell: tuple[Value, ...], name: str, lines: Mapping[str, Any] | None = None, **changes: Any
    ) -> Experiment:
        own = self.experiment.profiles[self.profile]
        axes = {axis: [value] for axis, value in zip(self.ranges, cell, strict=True)} | dict(lines or {})
        profile = {"replicates": changes.pop("replicates", own.replicates), "draws": own.draws}
        grid = (own.grid or self.experiment.grid) | axes
        return self.experiment.replace(name=name, grid=grid, profiles={self.profile: profile}, **changes)

    def _check(self, plans: list[Plan]) -> None:
        check_plans(plans)
        try_simulators(plans, self.workers, self.jobs)

    def _run(self, experiment: Experiment) -> Run:
        check_plans([plan := Plan(experiment, self.profile, self.seed)])
        (run,) = carry_out([plan], self.workers)
        return run

    def _ratio(self, run: Run) -> float:
        (finding,) = run.findings.values()
        if finding.constant is None:
            self._obstacles.append(finding.reason or "the claim has no positive bound")
        return np.nan if finding.constant is None else finding.constant


def _values(along: Range) -> list[Value]:
    return list(dict.fromkeys(map(along.at, np.linspace(0, 1, LINE))))


def _without_group(run: Run, group: int) -> Run:
    tables = {
        name: each[each.block % GROUPS != group] if "block" in each else each for name, each in run.tables.items()
    }
    return replace(run, tables=tables)
