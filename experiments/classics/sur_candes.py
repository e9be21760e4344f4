import numpy as np
from scipy import special


def simulate(n, p, rng):
    """Logistic regression with Var x'v = 5, whose last coefficient is 0."""
    design, truth = rng.standard_normal((n, p)), np.sqrt(5 / (p - 1)) * (np.arange(p) < p - 1)
    signed = design * np.where(rng.random(n) < special.expit(design @ truth), 1, -1)[:, None]
    estimate, deviance = fit(signed, truth)
    _, null_deviance = fit(signed[:, :-1], estimate[:-1])
    return {"inflation": estimate @ truth / 5, "likelihood_ratio": null_deviance - deviance}


def fit(signed, estimate):
    """Newton's method. Each row is signed by its outcome."""
    for _ in range(50):
        miss = special.expit(-signed @ estimate)
        step = np.linalg.solve(signed.T * (miss * (1 - miss)) @ signed, miss @ signed)
        estimate = estimate + step
        if step @ (miss @ signed) < 1e-6 * miss.sum():
            return estimate, -2 * special.log_expit(signed @ estimate).sum()
    raise ArithmeticError("the data are separated")
