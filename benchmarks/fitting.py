"""Time `fit` and `fit_many` against statsmodels, on one thread, and check that the answers agree."""

import time

import numpy as np
import statsmodels.api as sm
from threadpoolctl import threadpool_limits

import theorycheck as tc

SIZES = [(500, 5), (5000, 20), (20_000, 100)]
PEERS = {"binomial": sm.Logit, "poisson": sm.Poisson}
REPLICATES, PEER_REPLICATES = 256, 8


def best_time(function, *arguments):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = function(*arguments)
        times.append(time.perf_counter() - start)
    return min(times), result


def row(family, n, p, rng):
    design, truth = rng.normal(size=(n, p)), rng.normal(size=p) / np.sqrt(2 * p)
    model = tc.GLM(design, family)
    data = model.simulate(tc.Truth(truth), REPLICATES, rng=rng)

    def peer_loop(start):
        models = (PEERS[family](y, design, check_rank=False) for y in data[:PEER_REPLICATES])
        return np.array([each.fit(start_params=start, disp=0).params for each in models])

    many, fits = best_time(tc.fit_many, model, data)
    warm, modes = best_time(peer_loop, truth)
    single, _ = best_time(lambda: [tc.fit(tc.GLM(design, family), y) for y in data[:PEER_REPLICATES]])
    cold, _ = best_time(peer_loop, None)
    np.testing.assert_allclose(fits.modes[:PEER_REPLICATES], modes, atol=1e-7)
    laplace, _ = best_time(tc.laplace_error, tc.fit(model, data[0]))
    ratio = (warm / PEER_REPLICATES) / (many / REPLICATES)
    milliseconds = 1e3 * many / REPLICATES
    return f"| {family} | {n:,} | {p} | {milliseconds:.2g} | {ratio:.0f}x | {cold / single:.1f}x | {laplace:.2g} |"


if __name__ == "__main__":
    print(
        "| family | n | p | `fit_many`, ms a replicate | against statsmodels | `fit` against it | `laplace_error`, s |"
    )
    print("|---|---|---|---|---|---|---|")
    generator = np.random.default_rng(0)
    with threadpool_limits(1):
        for family in PEERS:
            for n, p in SIZES:
                print(row(family, n, p, generator))
