import numpy as np
from scipy import signal, special

EDGES, WIDTH = np.linspace(-6, 6, 4001, retstep=True)
SHARES = np.diff(special.ndtr(EDGES))


def simulate(n, h, rng):
    """The integrated squared error of a Gaussian kernel of bandwidth h, on n standard normal points.

    The points are counted in bins far narrower than h, so a large n costs nothing.
    """
    histogram = rng.multinomial(n, SHARES / SHARES.sum()) / (n * WIDTH)
    kernel = np.exp(-((EDGES / h) ** 2) / 2)
    estimate = signal.fftconvolve(histogram, kernel / kernel.sum(), mode="same")
    return {"error": np.sum((estimate - SHARES / WIDTH) ** 2) * WIDTH}
