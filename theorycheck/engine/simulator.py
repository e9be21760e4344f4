"""What the engine asks of whatever makes the data."""

import hashlib
import json
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from theorycheck.engine.cells import Axes

if TYPE_CHECKING:
    from theorycheck.engine.config.experiment import Experiment, ProfileName

Columns: TypeAlias = dict[str, ArrayLike]
Errors: TypeAlias = dict[int, Exception]  # by replicate
OK = "ok"


def keyed_generator(*key: object) -> np.random.Generator:
    """Different keys give independent streams, in whatever order and process they are asked for."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(json.dumps(key).encode()).digest()))


@dataclass(frozen=True, eq=False, kw_only=True)
class Batch:
    """What to simulate for one block."""

    cell: Axes
    count: int  # of replicates
    draws: int  # for a Monte Carlo integral within one replicate
    key: tuple[object, ...]  # of the cell's random streams
    index: int  # of the block within its cell

    def stream(self, purpose: str) -> np.random.Generator:
        """An independent generator for each purpose."""
        return keyed_generator(*self.key, self.index, purpose)


@dataclass(frozen=True, eq=False)
class Simulation:
    """One block's replicates, and the `errors` of those that could not be drawn."""

    batch: Batch
    errors: Errors = field(default_factory=dict, kw_only=True)

    def sample(self, chosen: tuple[int, ...]) -> Any:
        """What a claim measures, for the replicates with these numbers."""
        return replace(self.batch, count=len(chosen))

    def conditions(self) -> dict[str, float]:
        """What the replicates share, once the claims have measured them."""
        return {}


@dataclass(frozen=True)
class Need:
    """Of memory."""

    size: int  # bytes
    cause: str  # with the key that would lower it


@dataclass(frozen=True, eq=False)
class Simulator:
    """Turns a cell, a count and random streams into a sample. This plainest one leaves the drawing to each claim."""

    experiment: "Experiment"

    key: ClassVar[str | None] = None  # that of an experiment which chooses this simulator
    condition_names: ClassVar[tuple[str, ...]] = ()

    def simulate(self, batch: Batch) -> Simulation:
        return Simulation(batch)

    def seed_key(self, cell: Axes) -> tuple[object, ...]:
        """The same whatever the order of the axes, and for 2 as for 2.0."""
        values = (cell[axis] for axis in sorted(cell))
        return tuple(int(each) if isinstance(each, float) and each.is_integer() else each for each in values)

    def other_tables(self) -> tuple[str, ...]:
        """The names of tables that belong to no cell."""
        return ()

    def other_table(self, name: str, rng: np.random.Generator) -> pd.DataFrame:
        raise KeyError(name)

    # Before a run

    def check(self, profile: "ProfileName", seed: int) -> None:
        """Raise a ConfigError for a fault that shows only once the simulator is tried."""

    def memory(self, profile: "ProfileName", free: int) -> list[Need]:
        """For one block of the cell that needs most."""
        return []

    def extra(self) -> tuple[str, str] | None:
        """The name of an extra that it needs, and the module that shows it to be installed."""
        return None

    # After it

    def for_judging(self, table: pd.DataFrame, conditions: pd.DataFrame) -> pd.DataFrame:
        """A stored table as the claims see it."""
        return table

    def outside_theorem(self, conditions: pd.DataFrame) -> bool:
        """Whether a condition fails without which nobody has promised any of the conclusions."""
        return False

    def is_exact(self, conditions: pd.DataFrame) -> bool:
        """Whether the case is one in which the theory makes no approximation."""
        return False

    def algorithm(self) -> str | None:
        """That which makes the estimates, where it is worth naming."""
        return None
