"""What moved between two studies, by the verdicts that each of them stored."""

from collections.abc import Callable, Container
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from theorycheck.engine.store.results import Study
from theorycheck.engine.store.saving import INDEX, VERDICTS, read_versioned
from theorycheck.engine.store.verdicts import estimates_of
from theorycheck.errors import InputError
from theorycheck.stats.estimate import Estimate, combination, error_rate
from theorycheck.stats.exponents import logarithm
from theorycheck.stats.verdict import Verdict

FALSE_ALARM = 0.01  # for all the estimates together
ROUNDING = 1e-6  # relative: an estimate without Monte Carlo error may still differ by this much between machines
CLEAR = 2  # standard errors
FIRST_WITH_LEVELS = 3  # of the format's versions; before it they are taken from the tables
ABSENT, SKIPPED = "absent", "skipped"
COLUMNS = ["claim", "experiment", "what", "old", "new"]

type Records = dict[tuple[str, str], dict[str, Any]]


def compare(old: Path, new: Path, open_results: Callable[[Path], Study]) -> pd.DataFrame:
    try:
        before, after = _stored(old), _stored(new)
        records = _records(before, old, open_results), _records(after, new, open_results)
        return _changes(*records, after.get("skipped", {}))
    except (KeyError, TypeError) as error:
        raise InputError(f"the verdicts in {old} or {new} are incomplete: {error!r}") from error


def _changes(before: Records, after: Records, skipped: Container[str]) -> pd.DataFrame:
    changes, pairs = [], []
    for key, record in before.items():
        now = after.get(key, {"verdict": SKIPPED if record["experiment"] in skipped else ABSENT})
        if _verdict_moved(record, now):
            changes.append([*key, "verdict", record["verdict"], now["verdict"]])
        later = estimates_of(now)
        for name, estimate in estimates_of(record).items():
            if name in later:
                pairs.append((key, name, estimate, later[name]))
            elif key in after and name.startswith("exponent "):
                changes.append([*key, name, str(estimate), ABSENT])
    with error_rate(FALSE_ALARM / max(1, len(pairs))):
        changes += [[*key, name, str(old), str(new)] for key, name, old, new in pairs if _differ(name, old, new)]
    return pd.DataFrame(changes, columns=COLUMNS)


def _differ(name: str, old: Estimate, new: Estimate) -> bool:
    """The error of a level grows with it, so where both are clear of 0 their logarithms are compared."""
    if not np.isfinite([old.value, new.value]).all():
        return str(old.value) != str(new.value)
    pair, rounding = [old, new], ROUNDING
    if not name.startswith("exponent "):
        if old.value * new.value > 0 and all(CLEAR * each.stderr < abs(each.value) for each in pair):
            pair = [logarithm(each.scaled(np.sign(each.value))) for each in pair]
        else:
            rounding *= max(abs(old.value), abs(new.value))
    low, high = combination(np.array([-1, 1]), pair).interval()
    return low > rounding or high < -rounding


def _verdict_moved(old: dict[str, Any], new: dict[str, Any]) -> bool:
    """A small study slips in and out of `inconclusive` by chance. One that expects a verdict is sized not to."""
    if old["verdict"] == new["verdict"]:
        return False
    by_chance = Verdict.INCONCLUSIVE in {old["verdict"], new["verdict"]} and new["verdict"] not in {ABSENT, SKIPPED}
    return not by_chance or any(record.get("expected") or record.get("failures") for record in (old, new))


def _stored(path: Path) -> dict[str, Any]:
    return read_versioned(path / VERDICTS if path.is_dir() else path, "verdicts")


def _records(stored: dict[str, Any], path: Path, open_results: Callable[[Path], Study]) -> Records:
    records = {(record["claim"], record["experiment"]): record for record in stored["verdicts"]}
    if stored["format_version"] < FIRST_WITH_LEVELS and (path / INDEX).exists():
        for each in open_results(path).records:
            records.get((each["claim"], each["experiment"]), {})["levels"] = each["levels"]
    return records
