"""The tables of an experiment file that describe the model and the prior, and what they build."""

from typing import Literal, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from theorycheck.arrays import Array
from theorycheck.inference.fitting import fit
from theorycheck.models import designs, real_data
from theorycheck.models.glm import GLM
from theorycheck.models.priors import GaussianPrior, smoothness_precision
from theorycheck.models.protocols import Truth
from theorycheck.study.section import Mistake, Section

LARGEST_DESIGN = 2**27  # entries: a gibibyte


class ModelSection(Section):
    family: Literal["gaussian", "binomial", "poisson"]
    design: Literal["gaussian", "correlated", "signs", "groups", "cosine", "randhie", "anes96"]
    rows: int | None = Field(None, ge=1)
    correlation: float | None = Field(None, gt=-1, lt=1)
    truth: float | tuple[float, ...] | None = None
    truth_smoothness: float | None = Field(None, gt=0)
    first_row_repeats: int | None = Field(None, ge=1)
    tail_degrees: float | None = Field(None, gt=2)
    offset: float | None = None
    dispersion: float | None = Field(None, gt=0)
    overdispersion: float = Field(1.0, ge=1)

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        design, simulated = f"the design {self.design!r}", self.data_set is None
        self.check_use("rows", simulated and self.design != "groups", design, required=False)
        self.check_use("correlation", self.design == "correlated", design)
        self.check_use("truth_smoothness", simulated, design, required=False)
        self.check_use(
            "truth", simulated and self.truth_smoothness is None, "a smooth truth" if self.truth_smoothness else design
        )
        self.check_use("offset", simulated, design, required=False)
        self.check_use("dispersion", self.family == "gaussian", f"the family {self.family!r}", required=False)
        if self.data_set and self.family != self.data_set.family:
            raise Mistake("family", f"must be {self.data_set.family!r} for {design}")
        return self

    @property
    def data_set(self) -> real_data.RealDataSet | None:
        return real_data.REAL_DATA_SETS.get(self.design)

    @property
    def is_random(self) -> bool:
        return self.design in {"gaussian", "correlated", "signs"}

    def check_cell(self, n: int, p: int) -> None:
        if self.data_set and p != self.data_set.dimension:
            raise Mistake("grid.p", f"must be [{self.data_set.dimension}], the columns of {self.design!r}")
        if isinstance(self.truth, tuple) and len(self.truth) > p:
            raise Mistake("model.truth", f"has {len(self.truth)} coefficients, but the grid has p = {p}")
        if self.first_row_repeats and (
            self.first_row_repeats >= n or (not self.data_set and self._row_count(n, p) < 2)
        ):
            raise Mistake(
                "model.first_row_repeats", f"leaves no observation or no row for the rest at n = {n}, p = {p}"
            )
        if p * p > LARGEST_DESIGN:
            raise Mistake("grid.p", f"{p:,} columns are too many")
        if not self.data_set and self._row_count(n, p) * p > LARGEST_DESIGN:
            raise Mistake("model.rows", f"a design of {self._row_count(n, p):,} rows by {p:,} columns is too large")

    def build(self, n: int, p: int, rng: np.random.Generator) -> tuple[GLM, Truth]:
        """The model of one block, with n observations shared out over its rows."""
        if self.data_set:
            observed, responses = real_data.load(self.data_set)
            design, proportions, parameter = observed.X, observed.repeats, fit(observed, responses).mode
        else:
            design = self._draw_design(self._row_count(n, p), p, rng)
            proportions, parameter = np.ones(len(design)), self._parameter(p)
        fixed = [self.first_row_repeats] if self.first_row_repeats else []
        repeats = np.concatenate([fixed, designs.share_out(n - sum(fixed), proportions[len(fixed) :])])
        seen = repeats > 0
        model = GLM(
            design[seen], self.family, repeats=repeats[seen], offset=self.offset, dispersion=self.dispersion or 1
        )
        return model, Truth(parameter, self.overdispersion, self.tail_degrees or np.inf)

    def _parameter(self, p: int) -> Array:
        if self.truth_smoothness:
            # Each coefficient is one sd of the prior of that smoothness, which puts the truth on the edge of its class.
            return np.arange(1.0, p + 1) ** -(self.truth_smoothness + 1 / 2)
        given = np.asarray(self.truth, dtype=float)
        return np.pad(given, (0, p - len(given))) if given.ndim else np.full(p, given)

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
    mean: float | tuple[float, ...] | None = None
    growth: float | None = Field(None, ge=0, le=2)

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        kind = f"the kind {self.kind!r}"
        for key in ("precision", "mean", "growth"):
            self.check_use(key, self.kind != "flat", kind, required=False)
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

    def build(self, n: int, p: int) -> GaussianPrior:
        match self.kind:
            case "smoothness":
                shape = smoothness_precision(p, self.smoothness or 0.0)
            case "matrix":
                shape = np.array(self.matrix)
            case _:
                shape = np.full(p, float(self.kind == "ridge"))
        return GaussianPrior((self.precision or 1.0) * n ** (self.growth or 0.0) * shape, mean=self.mean or 0.0)
