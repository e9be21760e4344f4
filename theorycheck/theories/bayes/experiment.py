"""An experiment on a model and its prior, over the sample size n and the dimension p."""

from contextlib import suppress
from copy import deepcopy
from itertools import chain
from typing import Any, Self

from pydantic import model_validator

from theorycheck.engine.claims.base import Claim
from theorycheck.engine.claims.formula import FormulaClaim
from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.config.grid import WHERE, Grid, plain
from theorycheck.engine.config.section import ConfigError, under_key
from theorycheck.engine.config.user_code import is_reference
from theorycheck.theories.bayes.columns.measurement import Options
from theorycheck.theories.bayes.memory import avoids_square_matrices
from theorycheck.theories.bayes.sections.catalogue import MODEL_KEYS
from theorycheck.theories.bayes.sections.model import LARGEST_DESIGN
from theorycheck.theories.bayes.sections.settings import SIZES, Settings, is_setting, table_of
from theorycheck.theories.bayes.simulator import ModelSimulator

PATH_KEYS = ("c", "max_p")
LARGEST_SIZE = 2**50


class BayesExperiment(Experiment, Settings):
    simulate: None = None

    @property
    def simulator(self) -> ModelSimulator:
        return ModelSimulator(self)

    def _users_own(self) -> list[Any]:
        listed = (grid.values("model.family") for grid in self._grids.values())
        return super()._users_own() + list(filter(is_reference, dict.fromkeys(chain([self.model.family], *listed))))

    def replace(self, **changes: Any) -> Self:
        """A dotted name makes that setting an axis."""
        for name in [name for name, value in changes.items() if "." in name and isinstance(value, int | float)]:
            changes[name] = [changes[name]]
        return super().replace(**changes)

    def _is_axis(self, key: str) -> bool:
        return key in {*SIZES, *PATH_KEYS} or "." in key or super()._is_axis(key)

    def _tables_with(self, key: str, content: dict[str, Any]) -> list[dict[str, Any]]:
        return [content["model"]] if key in MODEL_KEYS else super()._tables_with(key, content)

    def _make_grid(self, table: dict[str, Any]) -> Grid:
        """`c` in place of `p` stands for the paths p = n^c, which end at `max_p`."""
        table, on_paths = dict(table), "c" in table and not isinstance(table.get("p"), str)
        if on_paths:
            if "p" in table:
                raise ConfigError("p", "has no meaning for a grid with c")
            table["p"] = "round(n ** c)"
        if (largest := table.pop("max_p", None)) is not None:
            if not on_paths or type(largest) is not int or WHERE in table:
                raise ConfigError("max_p", "must be a whole number, in a grid with c and without where")
            table[WHERE] = f"p <= {largest}"
        for size in SIZES:
            if size not in table:
                raise ConfigError(size, "is required")
            if isinstance(table[size], list):
                table[size] = [
                    int(each) if isinstance(each, float) and each.is_integer() else each for each in table[size]
                ]
        grid = Grid(dict.fromkeys(SIZES) | table)
        for size in SIZES:
            if not all(type(value) is int and 1 <= value <= LARGEST_SIZE for value in grid.values(size)):
                raise ConfigError(size, "must be whole numbers from 1 to 2^50")
        if on_paths:
            _check_paths(grid)
        return grid

    @model_validator(mode="before")
    @classmethod
    def _take_settings_from_axes(cls, content: dict[str, Any]) -> dict[str, Any]:
        """A required setting need not be given twice."""
        with suppress(ValueError, TypeError, AttributeError):  # the checks that follow name the fault
            axes = {axis: values for axis, values in plain(content.get("grid")).items() if isinstance(values, list)}
            content = content | {table: deepcopy(content[table]) for table in {"model", "prior"} & content.keys()}
            for axis, values in axes.items():
                if axis.startswith(("model.", "prior.")) and values:
                    table_of(axis, content).setdefault(axis.rpartition(".")[2], values[0])
        return content

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        claims = {name: self.claim(name) for name in self.claims}
        for name, claim in claims.items():
            with under_key(f"options.{name}"):
                _check_options(claim)
        for grid in self._grids.values():
            for axis in set(grid.axes) - grid.inputs([*SIZES, *filter(is_setting, grid.axes)]):
                raise ConfigError(
                    f"grid.{axis}", "is no setting, such as prior.precision, and nothing is computed from it"
                )
            options = [axis for axis in grid.axes if axis.startswith("options.")]
            for axis in options:
                if (name := axis.split(".")[1]) not in claims:
                    raise ConfigError(f"grid.{axis}", "is not an option of this experiment's claims")
                for value in grid.values(axis):
                    with under_key(f"grid.{axis}"):
                        _check_options(claims[name].at(name, {axis: value}))
            for cell in grid.cells:
                settings = self.at(cell)
                n, p = int(cell["n"]), int(cell["p"])
                if p * p > LARGEST_DESIGN and not avoids_square_matrices(claims.values(), settings, n, p):
                    raise ConfigError("grid.p", f"{p:,} columns are too many for this model, prior and claims")
                settings.model.check_cell(n, p)
                settings.prior.check_dimension(p)
        return self


def _check_options(claim: Claim) -> None:
    if isinstance(claim, FormulaClaim):
        with under_key("", claim.options):
            Options.model_validate(claim.options)


def _check_paths(grid: Grid) -> None:
    if len({tuple(value for axis, value in cell.items() if axis != "c") for cell in grid.cells}) < len(grid.cells):
        raise ConfigError("c", "two powers give the same p at some n")
    for c in grid.listed.get("c", ()):
        if len({cell["n"] for cell in grid.cells if cell["c"] == c}) < min(2, len(grid.listed.get("n", ()))):
            raise ConfigError("max_p", f"leaves too few cells on the path c = {c}")
