"""A piece of work on a block, and the columns that it yields."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import ConfigDict, Field

from theorycheck.engine.columns import Column, Columns
from theorycheck.engine.config.section import Section
from theorycheck.theories.bayes.sample import Sample


class Options(Section):
    """The options of claims that have a meaning here. A claim may have others, as constants in its formulas."""

    model_config = ConfigDict(extra="ignore")

    searches: int = Field(8, ge=1, description="how many replicates of each block are searched for their worst point")
    norm: Literal["D", "D_G"] = Field("D", description="of the tail. D_G is a control: the bound is false in it")
    judged_from: int = Field(1, ge=1, description="cells of smaller p only show p_G still rising, and get few draws")
    smoothness: float = Field(1.0, gt=0, description="the s whose rate of estimation is claimed")


@dataclass(frozen=True, eq=False, kw_only=True)
class Measurement:
    """`measure` returns a table, with the replicates and their statuses. Where all have failed it may lack the rest."""

    measure: Callable[[Sample, Options], Columns]
    columns: Mapping[str, Column]
    options: tuple[str, ...] = ()  # those that it reads
    square_matrices: bool = False  # whether it reads a p × p matrix, or whole draws from a posterior
    fills_the_block: bool = False  # whether every replicate is kept beside what only the first one measures


def measurement(
    columns: Mapping[str, Column],
    *,
    options: tuple[str, ...] = (),
    square_matrices: bool = False,
    fills_the_block: bool = False,
) -> Callable[[Callable[[Sample, Options], Columns]], Measurement]:
    return lambda measure: Measurement(
        measure=measure,
        columns=columns,
        options=options,
        square_matrices=square_matrices,
        fills_the_block=fills_the_block,
    )
