"""The Laplace error on a real data set's own responses."""

import numpy as np
import pandas as pd

from theorycheck.inference.distance.laplace import laplace_error
from theorycheck.inference.fit.fitting import fit
from theorycheck.models.glm.real_data import RealDataSet, load
from theorycheck.theories.bayes.sections.prior import PriorSection

OBSERVED = "observed"
DRAWS = 20_000


def measure_observed(data_set: RealDataSet, prior: PriorSection, rng: np.random.Generator) -> pd.DataFrame:
    """One row. Pearson's dispersion, over the distinct rows, says whether the model itself can be believed."""
    model, responses = load(data_set)
    fitted = fit(model, responses, prior.build(model.sample_size, model.dimension))
    error = laplace_error(fitted, draws=DRAWS, rng=rng)
    eta = model.predictor(fitted.mode)
    residuals = responses - model.expected_totals(fitted.mode)
    pearson = np.sum(residuals**2 / model.family.variance(eta, model.repeats, 1.0))
    row = {
        "n": model.sample_size,
        "p": model.dimension,
        "effective_dimension": fitted.effective_dimension,
        "pearson_dispersion": pearson / (len(responses) - fitted.effective_dimension),
        "reliable": error.reliable,
    }
    for name in ("tv", "tv_symmetric", "mean_shift"):
        row |= {name: getattr(error, name).value, f"{name}_stderr": getattr(error, name).stderr}
    return pd.DataFrame([row])
