"""An experiment on a model and its prior, over the sample size n and the dimension p."""

from contextlib import suppress
from copy import deepcopy
from functools import cached_property
from itertools import chain
from typing import Any, Self

from pydantic import model_validator

from theorycheck.engine.cells import Axes
from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.config.grid import WHERE, Grid, plain
from theorycheck.engine.config.section import ConfigError, blaming
from theorycheck.engine.config.user_code import is_reference
from theorycheck.theories.bayes.memory import avoids_square_matrices
from theorycheck.theories.bayes.sections.catalogue import MODEL_KEYS
from theorycheck.theories.bayes.sections.model import LARGEST_DESIGN
from theorycheck.theories.bayes.sections.settings import SIZES, Settings, is_setting
from theorycheck.theories.bayes.simulator import ModelSimulator

PATH_KEYS = ("c", "max_p")
LARGEST_SIZE = 2**50


class BayesExperiment(Experiment, Settings):
    simulate: None = None

    @property
    def simulator(self) -> ModelSimulator:
        return ModelSimulator(self)

    def settings(self, cell: Axes) -> Settings:
        """The experiment's own, with those that the cell sets."""
        changes = tuple((axis, value) for axis, value in cell.items() if is_setting(axis) and "options." not in axis)
        if changes not in self._settings:
            content = self.model_dump(include=set(Settings.model_fields), exclude_none=True)
            for axis, value in changes:
                _table_of(axis, content)[axis.rpartition(".")[2]] = value
            with blaming("", content):
                self._settings[changes] = Settings.model_validate(content)
        return self._settings[changes]

    @cached_property
    def _settings(self) -> dict[object, Settings]:
        return {}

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
                    _table_of(axis, content).setdefault(axis.rpartition(".")[2], values[0])
        return content

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        for grid in self._grids.values():
            for axis in set(grid.axes) - grid.inputs([*SIZES, *filter(is_setting, grid.axes)]):
                raise ConfigError(
                    f"grid.{axis}", "is no setting, such as prior.precision, and nothing is computed from it"
                )
            options = [axis for axis in grid.axes if axis.startswith("options.")]
            for axis in options:
                if not isinstance(self.claims.get(name := axis.split(".")[1]), str):
                    raise ConfigError(f"grid.{axis}", "is not an option of this experiment's claims")
                for value in grid.values(axis):
                    with blaming(f"grid.{axis}"):
                        self.claim(name).at({axis: value})
            for cell in grid.cells:
                settings = self.settings(cell)
                n, p = int(cell["n"]), int(cell["p"])
                if p * p > LARGEST_DESIGN and not avoids_square_matrices(self, settings, n, p):
                    raise ConfigError("grid.p", f"{p:,} columns are too many for this model, prior and claims")
                settings.model.check_cell(n, p)
                settings.prior.check_dimension(p)
        return self


def _table_of(axis: str, content: dict[str, Any]) -> dict[str, Any]:
    """The table that holds the last part of a dotted name."""
    for key in axis.split(".")[:-1]:
        if not isinstance(content := content.setdefault(key, {}), dict):
            raise ConfigError(f"grid.{axis}", "is not a setting")
    return content


def _check_paths(grid: Grid) -> None:
    if len({tuple(value for axis, value in cell.items() if axis != "c") for cell in grid.cells}) < len(grid.cells):
        raise ConfigError("c", "two powers give the same p at some n")
    for c in grid.listed.get("c", ()):
        if len({cell["n"] for cell in grid.cells if cell["c"] == c}) < min(2, len(grid.listed.get("n", ()))):
            raise ConfigError("max_p", f"leaves too few cells on the path c = {c}")
