import numpy as np


def simulate(n, p, s, rng):
    """The squared error of the Lasso at the universal penalty, with s coefficients of 1 and standard normal noise."""
    design, truth = rng.standard_normal((n, p)), (np.arange(p) < s).astype(float)
    response = design @ truth + rng.standard_normal(n)
    penalty, step = np.sqrt(2 * np.log(p) / n), 1 / (1 + np.sqrt(p / n)) ** 2
    estimate = np.zeros(p)
    for _ in range(1000):  # proximal gradient steps
        moved = estimate + step * (response - design @ estimate) @ design / n
        estimate, previous = np.sign(moved) * np.maximum(np.abs(moved) - step * penalty, 0), estimate
        if np.abs(estimate - previous).max() < 1e-4 * penalty:
            return {"error": np.sum((estimate - truth) ** 2)}
    raise ArithmeticError("the steps did not converge")
