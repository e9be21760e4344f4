"""When something raises: which replicates are to blame, and how the others are still measured.

Nothing is drawn again, since that would hide exactly the hard data sets. A culprit's place in the block is held by a
neighbour's data, so that all others keep their numbers and their random streams, and its rows are then blanked.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from theorycheck.arrays import Array
from theorycheck.engine.config.section import ConfigError
from theorycheck.engine.simulator import Errors

RAISED = "raised "
LONGEST_MESSAGE = 300
HOPELESS = 8  # if so many replicates raise before one does not, the fault is not in the data
# These tell of the machine or the experiment, and not of the replicate. Stored, they would outlive their cause.
NOT_RESULTS = (MemoryError, OSError, ImportError, Warning, ConfigError)


@dataclass(frozen=True, eq=False)
class Measured:
    """One claim's rows for a block."""

    table: pd.DataFrame
    errors: Errors = field(default_factory=dict)


def attempt[Value](function: Callable[..., Value], *arguments: object) -> Value | Exception:
    try:
        return function(*arguments)
    except NOT_RESULTS:
        raise
    except Exception as error:
        return error
    except SystemExit as exit:
        return RuntimeError(f"the code called sys.exit({exit.code!r})").with_traceback(exit.__traceback__)


def status_of(error: Exception) -> str:
    """One line. The backticks keep the report from reading a message as markup."""
    message = " ".join(str(error).replace("`", "'").split())[:LONGEST_MESSAGE].encode(errors="replace").decode()
    return f"{RAISED}`{type(error).__name__}{': ' if message else ''}{message}`"


def all_failed(count: int, error: Exception, status: str | None = None) -> Measured:
    table = pd.DataFrame({"replicate": range(count), "status": status or status_of(error)})
    return Measured(table, dict.fromkeys(range(count), error))


def simulate_apart(
    simulate: Callable[[int, np.random.Generator], Array], count: int, stream: Callable[[], np.random.Generator]
) -> tuple[Array, Errors]:
    """The data sets, and the errors of those that could not be drawn. Raises if no single ones are to blame."""
    together = attempt(simulate, count, stream())
    if not isinstance(together, Exception):
        return together, {}
    rng = stream()  # the same numbers again, one replicate at a time
    drawn = [attempt(simulate, 1, rng) for _ in range(count)]
    errors = {replicate: each for replicate, each in enumerate(drawn) if isinstance(each, Exception)}
    if len(errors) in {0, count}:
        raise together
    return np.concatenate([drawn[each] for each in _stand_ins(count, errors)]), errors


def measure_apart(measure: Callable[[tuple[int, ...]], pd.DataFrame], count: int, known: Errors) -> Measured:
    """`measure` makes a claim's table from the data sets with these numbers. Those in `known` have failed already."""
    if len(known) == count:
        return Measured(_blanked(all_failed(count, known[0]).table, known), known)
    errors, table = known, attempt(measure, _stand_ins(count, known))
    if isinstance(table, Exception):
        errors = dict(known)
        for replicate, error in _culprits(measure, tuple(each for each in range(count) if each not in known), table):
            errors[replicate] = error
            all_so_far = len(errors) == replicate + 1
            if len(errors) == count or (all_so_far and len(errors) >= HOPELESS):
                return all_failed(count, table)
        if len(errors) > len(known):
            table = attempt(measure, _stand_ins(count, errors))
    if isinstance(table, Exception):
        return all_failed(count, table)
    return Measured(_blanked(table, errors), errors)


def _culprits(
    measure: Callable[[tuple[int, ...]], pd.DataFrame], suspects: tuple[int, ...], error: Exception
) -> Iterator[tuple[int, Exception]]:
    """Those of `suspects` that raise alone, given that together they raised `error`. Halving finds one in log steps."""
    if len(suspects) == 1:
        yield suspects[0], error
        return
    for half in (suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]):
        if isinstance(outcome := attempt(measure, half), Exception):
            yield from _culprits(measure, half, outcome)


def _stand_ins(count: int, errors: Errors) -> tuple[int, ...]:
    """The number of the data set that holds each place."""
    sound = next(each for each in range(count) if each not in errors)
    return tuple(sound if each in errors else each for each in range(count))


def _blanked(table: pd.DataFrame, errors: Errors) -> pd.DataFrame:
    if not errors:
        return table
    statuses = table.replicate.map({replicate: status_of(error) for replicate, error in errors.items()})
    failed = statuses.notna()
    return table.mask(failed, axis=0).assign(replicate=table.replicate, status=table.status.mask(failed, statuses))
