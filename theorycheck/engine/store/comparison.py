"""What moved between two studies, by the verdicts that each of them stored."""

from collections.abc import Container
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from theorycheck.engine.store.saving import VERDICTS, read_versioned
from theorycheck.errors import InputError
from theorycheck.stats.estimate import Estimate, combination, error_rate
from theorycheck.stats.verdict import Verdict

FALSE_ALARM = 0.01  # for all the exponents together
ROUNDING = 1e-6  # an exponent without Monte Carlo error may still differ by this much between machines
ABSENT, SKIPPED = "absent", "skipped"
COLUMNS = ["claim", "experiment", "what", "old", "new"]

Records: TypeAlias = dict[tuple[str, str], dict[str, Any]]


def compare(old: str | Path, new: str | Path) -> pd.DataFrame:
    """One row for each verdict that changed or vanished, and each exponent that moved beyond its Monte Carlo error.

    `old` and `new` are output folders, or their verdicts.json. What only `new` has is not a change.
    """
    try:
        before, after = _stored(Path(old)), _stored(Path(new))
        return _changes(_records(before), _records(after), after.get("skipped", {}))
    except (KeyError, TypeError) as error:
        raise InputError(f"the verdicts in {old} or {new} are incomplete: {error!r}") from error


def _changes(before: Records, after: Records, skipped: Container[str]) -> pd.DataFrame:
    changes, pairs = [], []
    for key, record in before.items():
        now = after.get(key, {"verdict": SKIPPED if record["experiment"] in skipped else ABSENT})
        if _verdict_moved(record, now):
            changes.append([*key, "verdict", record["verdict"], now["verdict"]])
        for name, exponent in record.get("exponents", {}).items():
            if name in now.get("exponents", {}):
                pairs.append((key, name, _estimate(exponent), _estimate(now["exponents"][name])))
            elif key in after:
                changes.append([*key, f"exponent {name}", str(_estimate(exponent)), ABSENT])
    with error_rate(FALSE_ALARM):
        for key, name, first, second in pairs:
            low, high = combination(np.array([-1, 1]), [first, second]).interval(among=len(pairs))
            if low > ROUNDING or high < -ROUNDING:
                changes.append([*key, f"exponent {name}", str(first), str(second)])
    return pd.DataFrame(changes, columns=COLUMNS)


def _verdict_moved(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """A small study slips in and out of `inconclusive` by chance. One that expects a verdict is sized not to."""
    if old["verdict"] == new["verdict"]:
        return False
    by_chance = Verdict.INCONCLUSIVE in {old["verdict"], new["verdict"]} and new["verdict"] not in {ABSENT, SKIPPED}
    return not by_chance or any(record.get("expected") or record.get("failures") for record in (old, new))


def _stored(path: Path) -> dict[str, Any]:
    return read_versioned(path / VERDICTS if path.is_dir() else path, "verdicts")


def _records(stored: dict[str, Any]) -> Records:
    return {(record["claim"], record["experiment"]): record for record in stored["verdicts"]}


def _estimate(exponent: dict[str, float]) -> Estimate:
    return Estimate(exponent["estimate"], exponent["stderr"], exponent["degrees_of_freedom"])
