"""The faults in an experiment that show only once its model is built."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from theorycheck.engine.cells import Axes, describe
from theorycheck.engine.config.experiment import LEAST_BLOCKS
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.config.section import ConfigError
from theorycheck.engine.run.failures import attempt
from theorycheck.engine.simulator import Batch, Workload
from theorycheck.errors import FitError, InputError
from theorycheck.inference.fit.fitting import fit_expected
from theorycheck.inference.self_check import DIRECTIONS, SelfCheck
from theorycheck.models.protocols import Model, Truth
from theorycheck.theories.bayes.claims.base import Claim
from theorycheck.theories.bayes.design import Recipe
from theorycheck.theories.bayes.sections.settings import Settings, is_setting
from theorycheck.theories.bayes.sections.user import UserSection

TRIAL_REPLICATES = 8


def extreme_cells(grid: Grid) -> list[Axes]:
    """For each setting, those with the fewest observations for each parameter, and the most."""
    by_setting: dict[object, list[Axes]] = {}
    for cell in sorted(grid.cells, key=lambda cell: int(cell["n"]) / int(cell["p"])):
        by_setting.setdefault(tuple(value for axis, value in cell.items() if is_setting(axis)), []).append(cell)
    return [cell for cells in by_setting.values() for cell in cells[:: max(1, len(cells) - 1)]]


def try_cell(common: Settings, workload: Workload, batch: Batch) -> None:
    @contextmanager
    def in_this_cell(key: str) -> Iterator[None]:
        try:
            with np.errstate(over="ignore"):
                yield
        except InputError as error:
            raise ConfigError(key, f"at {describe(batch.cell)}, {error}") from None

    recipe = Recipe.of(common, batch)
    with in_this_cell("model.family"):
        model, truth = _for_a_trial(recipe)
    with in_this_cell("prior"):
        penalty = recipe.penalty(model.dimension)
    with in_this_cell("model.truth"):
        model.check_truth(truth)
    if isinstance(recipe.model, UserSection):
        with in_this_cell("model.family"):
            _check_derivatives(model, truth, batch.stream("self-check"))
    with in_this_cell("model.tail_degrees"):
        model.score_law(truth, truth.parameter)
    with in_this_cell("model.overdispersion"):
        # Any other error may be this one replicate's, which the run will record.
        if isinstance(trial := attempt(lambda: model.simulate(truth, 1, rng=batch.stream("trial"))), InputError):
            raise trial
    for name, stated in workload.claims.items():
        with in_this_cell(f"claims: {name}"):
            if isinstance(claim := stated.at(name, batch.cell), Claim):
                claim.check(model, truth, penalty)
    with in_this_cell("prior.kind"):
        # One singular random design is bad luck, which the run will count. So many in a row are a mistake.
        for index in reversed(range(LEAST_BLOCKS)):
            try:
                fit_expected(*_for_a_trial(Recipe.of(common, replace(batch, index=index))), penalty)
                return
            except FitError:
                if index == 0:
                    raise


def _for_a_trial(recipe: Recipe) -> tuple[Model, Truth]:
    """A simulated E L is costly, and a rough one shows the same faults."""
    model, truth = recipe.model_and_truth()
    return model.with_expectation(np.random.default_rng(0), TRIAL_REPLICATES), truth


def _check_derivatives(model: Model, truth: Truth, rng: np.random.Generator) -> None:
    """A wrong derivative would be blamed on the theorems. An error that is raised is left for the run to record."""
    fault = attempt(lambda: next(SelfCheck(model, truth, rng).faults(DIRECTIONS), None))
    if isinstance(fault, InputError):
        raise fault
    if isinstance(fault, str):
        raise InputError(f"the model fails check_model: {' '.join(fault.split())}")
