"""The tables of an experiment file that describe the model and the prior, and what they build."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from theorycheck.arrays import Array
from theorycheck.inference.fitting import fit
from theorycheck.models import designs, real_data
from theorycheck.models.glm import GLM
from theorycheck.models.priors import GaussianPrior, smoothness_precision
from theorycheck.models.protocols import Truth

LARGEST_DESIGN = 2**27  # entries: a gibibyte


class Mistake(ValueError):
    """A fault in `key`, which is relative to the table being checked."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _is_not_boolean(cls, value: Any) -> Any:
        # pydantic would read true as the number 1.
        if any(isinstance(each, bool) for each in (value if isinstance(value, list) else [value])):
            raise ValueError("cannot be true or false")
        return value

    def check_use(self, key: str, applies: bool, context: str, *, required: bool = True) -> None:
        """A key that would be ignored is as much a mistake as one that is missing."""
        given = getattr(self, key) is not None
        if given and not applies:
            raise Mistake(key, f"has no meaning for {context}")
        if applies and required and not given:
            raise Mistake(key, f"is required for {context}")


class ModelSection(Section):
    family: Literal["gaussian", "binomial", "poisson"]
    design: Literal["gaussian", "correlated", "signs", "groups", "cosine", "randhie", "anes96"]
    rows: int | None = Field(None, ge=1)
    correlation: float | None = Field(None, gt=-1, lt=1)
    truth: float | tuple[float, ...] | None = None
    offset: float | None = None
    dispersion: float | None = Field(None, gt=0)
    overdispersion: float = Field(1.0, ge=1)

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        design, simulated = f"the design {self.design!r}", self.data_set is None
        self.check_use("rows", simulated and self.design != "groups", design, required=False)
        self.check_use("correlation", self.design == "correlated", design)
        self.check_use("truth", simulated, design)
        self.check_use("offset", simulated, design, required=False)
        self.check_use("dispersion", self.family == "gaussian", f"the family {self.family!r}", required=False)
        if self.data_set and self.family != self.data_set.family:
            raise Mistake("family", f"must be {self.data_set.family!r} for {design}")
        return self

    @property
    def data_set(self) -> real_data.RealDataSet | None:
        return real_data.REAL_DATA_SETS.get(self.design)

    def check_cell(self, n: int, p: int) -> None:
        if self.data_set and p != self.data_set.dimension:
            raise Mistake("grid.p", f"must be [{self.data_set.dimension}], the columns of {self.design!r}")
        if isinstance(self.truth, tuple) and len(self.truth) > p:
            raise Mistake("model.truth", f"has {len(self.truth)} coefficients, but the grid has p = {p}")
        if not self.data_set and self._row_count(n, p) * p > LARGEST_DESIGN:
            key = "grid.p" if self.design == "groups" else "model.rows"
            raise Mistake(key, f"a design of {self._row_count(n, p):,} rows by {p:,} columns is too large")

    def build(self, n: int, p: int, rng: np.random.Generator) -> tuple[GLM, Truth]:
        """The model of one block, with n observations shared out over its rows."""
        if self.data_set:
            observed, responses = real_data.load(self.data_set)
            design, proportions, parameter = observed.X, observed.repeats, fit(observed, responses).mode
        else:
            design = self._draw_design(self._row_count(n, p), p, rng)
            proportions = np.ones(len(design))
            given = np.asarray(self.truth, dtype=float)
            parameter = np.pad(given, (0, p - len(given))) if given.ndim else np.full(p, given)
        repeats = designs.share_out(n, proportions)
        seen = repeats > 0
        model = GLM(
            design[seen], self.family, repeats=repeats[seen], offset=self.offset, dispersion=self.dispersion or 1
        )
        return model, Truth(parameter, self.overdispersion)

    def _row_count(self, n: int, p: int) -> int:
        return p if self.design == "groups" else min(n, self.rows or n)

    def _draw_design(self, rows: int, p: int, rng: np.random.Generator) -> Array:
        match self.design:
            case "gaussian":
                return designs.gaussian(rows, p, rng)
            case "correlated":
                return designs.correlated(rows, p, self.correlation or 0.0, rng)
            case "signs":
                return designs.signs(rows, p, rng)
            case "cosine":
                return designs.cosine(rows, p)
        return designs.groups(p)


class PriorSection(Section):
    kind: Literal["flat", "ridge", "smoothness", "matrix"]
    precision: float | None = Field(None, gt=0)
    smoothness: float | None = Field(None, ge=0)
    matrix: tuple[tuple[float, ...], ...] | None = None
    mean: float | tuple[float, ...] = 0.0

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        kind = f"the kind {self.kind!r}"
        self.check_use("precision", self.kind != "flat", kind, required=False)
        self.check_use("smoothness", self.kind == "smoothness", kind)
        self.check_use("matrix", self.kind == "matrix", kind)
        return self

    @field_validator("matrix")
    @classmethod
    def _is_a_precision(cls, matrix: tuple[tuple[float, ...], ...] | None) -> tuple[tuple[float, ...], ...] | None:
        if matrix is not None:
            GaussianPrior(matrix)
        return matrix

    def check_dimension(self, p: int) -> None:
        for key, values in {"matrix": self.matrix, "mean": self.mean}.items():
            if isinstance(values, tuple) and len(values) != p:
                raise Mistake(f"prior.{key}", f"has size {len(values)}, but the grid has p = {p}")

    def build(self, p: int) -> GaussianPrior:
        match self.kind:
            case "smoothness":
                shape = smoothness_precision(p, self.smoothness or 0.0)
            case "matrix":
                shape = np.array(self.matrix)
            case _:
                shape = np.full(p, float(self.kind == "ridge"))
        return GaussianPrior((self.precision or 1.0) * shape, mean=self.mean)


class Grid(Section):
    n: tuple[Annotated[int, Field(ge=1, le=2**50)], ...] = Field(min_length=1)
    p: tuple[Annotated[int, Field(ge=1)], ...] = Field(min_length=1)

    @field_validator("n", "p")
    @classmethod
    def _in_order(cls, values: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(values)) < len(values):
            raise ValueError("lists a value twice")
        return tuple(sorted(values))

    @property
    def cells(self) -> list[tuple[int, int]]:
        return [(n, p) for n in self.n for p in self.p]


class Profile(Section):
    replicates: int = Field(ge=8)
    draws: int = Field(1000, ge=200)
