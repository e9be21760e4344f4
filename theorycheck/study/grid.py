"""The tables of an experiment file that say where, and how much, to simulate."""

from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from theorycheck.study.section import Mistake, Section


class Grid(Section):
    """Every n with every p; or, along paths, every n with p = n^c for every c."""

    n: tuple[Annotated[int, Field(ge=1, le=2**50)], ...] = Field(min_length=1)
    p: tuple[Annotated[int, Field(ge=1)], ...] | None = Field(None, min_length=1)
    c: tuple[Annotated[float, Field(gt=0, le=2)], ...] | None = Field(None, min_length=1)
    max_p: int | None = Field(None, ge=1)

    @field_validator("n", "p", "c")
    @classmethod
    def _in_order(cls, values: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if values and len(set(values)) < len(values):
            raise ValueError("lists a value twice")
        return values and tuple(sorted(values))

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        self.check_use("p", self.c is None, "a grid with c" if self.c else "a grid without c")
        self.check_use("max_p", self.c is not None, "a grid without c", required=False)
        if len(set(self.cells)) < len(self.cells):
            raise Mistake("c", "two powers give the same p at some n")
        for c in self.c or ():
            if len(self._path(c)) < min(2, len(self.n)):
                raise Mistake("max_p", f"leaves too few cells on the path c = {c:g}")
        return self

    def _path(self, c: float) -> list[tuple[int, int]]:
        return [(n, round(n**c)) for n in self.n if self.max_p is None or round(n**c) <= self.max_p]

    @property
    def cells(self) -> list[tuple[int, int]]:
        return sorted(
            [(n, p) for n in self.n for p in self.p or ()] + [cell for c in self.c or () for cell in self._path(c)]
        )

    def power_of(self, n: int, p: int) -> float | None:
        return next((c for c in self.c or () if (n, p) in self._path(c)), None)


class Profile(Section):
    replicates: int = Field(ge=8)
    draws: int = Field(1000, ge=200)
    grid: Grid | None = None  # in place of the experiment's
