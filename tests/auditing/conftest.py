import numpy as np
import pandas as pd
import pytest

import theorycheck as tc


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x, group, time = rng.normal(size=300).round(3), rng.choice(["EU", "NZ", "None"], 300), rng.integers(1, 1000, 300)
    trials, weight = rng.integers(1, 9, 300), rng.integers(1, 4, 300)
    chance = 1 / (1 + np.exp(-x))
    columns = {"x": x, "group": group, "time": time, "trials": trials, "weight": weight}
    responses = {
        "y": rng.binomial(1, chance),
        "hits": rng.binomial(trials, chance),
        "count": rng.poisson(time * np.exp(x / 2 - 4)),
    }
    return pd.DataFrame({**columns, **responses, "height": (x + rng.normal(size=300)).round(3)})


@pytest.fixture
def coefficients(quick, tmp_path):
    """Of a logistic regression on a DataFrame, a file, or a CSV file's content."""

    def of(content, formula="y ~ x + group + C(weight)", **options):
        if isinstance(content, str | bytes):
            (tmp_path / "data.csv").write_bytes(content.encode() if isinstance(content, str) else content)
            content = tmp_path / "data.csv"
        return quick(content, formula, "binomial", **options).coefficients.estimate.to_dict()

    return of


@pytest.fixture
def quick():
    """An audit with little simulation."""
    return lambda *args, **options: tc.audit(
        *args, **{"draws": 400, "replicates": 10, "level": 0.9, "rng": 0, **options}
    )
