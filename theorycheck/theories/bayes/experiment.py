"""An experiment on a model and its prior, over the sample size n and the dimension p."""

from typing import Any, Literal, Self

from pydantic import Field, SerializeAsAny, ValidationInfo, field_validator, model_validator

from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.config.grid import WHERE, Grid
from theorycheck.engine.config.section import ConfigError
from theorycheck.theories.bayes.sections.catalogue import MODEL_KEYS, model_section
from theorycheck.theories.bayes.sections.model import ModelSection
from theorycheck.theories.bayes.sections.prior import PriorSection
from theorycheck.theories.bayes.sections.user import UserSection
from theorycheck.theories.bayes.simulator import ModelSimulator

SIZES = ("n", "p")
PATH_KEYS = ("c", "max_p")
LARGEST_SIZE = 2**50


class BayesExperiment(Experiment):
    estimator: Literal["newton", "optimizer"] = "newton"
    x: float = Field(3.0, gt=0)
    model: SerializeAsAny[ModelSection]
    prior: PriorSection

    @property
    def simulator(self) -> ModelSimulator:
        return ModelSimulator(self)

    def references(self) -> list[str]:
        return super().references() + ([self.model.family] if isinstance(self.model, UserSection) else [])

    def _is_axis(self, key: str) -> bool:
        return key in {*SIZES, *PATH_KEYS}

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

    @field_validator("model", mode="before")
    @classmethod
    def _of_its_family(cls, table: Any, info: ValidationInfo) -> ModelSection:
        return model_section(table, info.data["folder"])

    @model_validator(mode="after")
    def _check_cells(self) -> Self:
        for profile in self.profiles:
            for cell in self.grid_of(profile).cells:
                self.model.check_cell(int(cell["n"]), int(cell["p"]))
                self.prior.check_dimension(int(cell["p"]))
        return self


def _check_paths(grid: Grid) -> None:
    if len({tuple(value for axis, value in cell.items() if axis != "c") for cell in grid.cells}) < len(grid.cells):
        raise ConfigError("c", "two powers give the same p at some n")
    for c in grid.listed.get("c", ()):
        if len({cell["n"] for cell in grid.cells if cell["c"] == c}) < min(2, len(grid.listed.get("n", ()))):
            raise ConfigError("max_p", f"leaves too few cells on the path c = {c}")
