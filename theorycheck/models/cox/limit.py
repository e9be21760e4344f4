"""A Cox model's subjects in the limit, where each risk set is replaced by its mean."""

import numpy as np
from numpy.polynomial import legendre

from theorycheck.arrays import Array
from theorycheck.models.cox.risk_sets import LimitingLikelihood
from theorycheck.models.glm.sums import gram

NODES_PER_PANEL, PANEL_RATIO = 12, 4.0
LONGEST_LIFE = 40  # in mean lifetimes of the slowest subject


class ExpectedRiskSets:
    """Its arrays have a row for each time of a quadrature, the last being the end, and a column for each subject."""

    def __init__(self, X: Array, hazards: Array, censoring: float, follow_up: float) -> None:
        self.X, self.hazards, self.censoring, rates = X, hazards, censoring, hazards + censoring
        times, self._integrals = _quadrature(min(follow_up, LONGEST_LIFE / rates.min()), rates.max())
        self.at_risk = np.exp(-np.outer(times, rates))
        self._exposures = self._integrals[-1, :, None] * self.at_risk

    @property
    def accuracy(self) -> float:
        """The order of the limit's relative error: each event misses by 1 over the size of its risk set."""
        events = self._exposures @ self.hazards
        return float(2 * events @ (1 / np.maximum(self.at_risk.sum(axis=1), 1)) / events.sum())

    def log_likelihood(self) -> LimitingLikelihood:
        return LimitingLikelihood(self.X, self.at_risk[:-1], self._exposures[:-1] * self.hazards)

    def score_variance(self, point: Array) -> Array:
        """The score is a sum of independent influences, ∫(x_i - mean(t)) (dN_i - exp(x_i'v) dΛ).

        The mean is that of the risk set, and Λ is Breslow's estimate. Each influence depends only on when and how
        its subject leaves.
        """
        risks = np.exp(self.X @ point)
        sizes = self.at_risk @ risks
        means, baseline = (self.at_risk * risks) @ self.X / sizes[:, None], self.at_risk @ self.hazards / sizes
        cumulated, cumulated_means = self._integrals @ baseline, self._integrals @ (baseline[:, None] * means)
        events, dropouts = self._exposures * self.hazards, self._exposures * self.censoring
        dropouts[-1] = self.at_risk[-1]

        squares, expected = np.zeros((len(point),) * 2), np.zeros(self.X.shape)
        for time, mean in enumerate(means):
            compensator = risks[:, None] * (cumulated_means[time] - cumulated[time] * self.X)
            for chances, influences in (dropouts[time], compensator), (events[time], self.X - mean + compensator):
                squares += gram(influences, chances)
                expected += chances[:, None] * influences
        return squares - expected.T @ expected


def _quadrature(end: float, fastest_rate: float) -> tuple[Array, Array]:
    """Gauss's nodes on panels that shrink towards 0, and then `end`; and the weights of the integral up to each."""
    panels = 1 + max(0, int(np.ceil(np.log(end * fastest_rate) / np.log(PANEL_RATIO))))
    edges = np.append(0, end * PANEL_RATIO ** np.arange(1.0 - panels, 1))
    halves, (nodes, weights) = np.diff(edges) / 2, legendre.leggauss(NODES_PER_PANEL)
    interpolants = np.linalg.inv(legendre.legvander(nodes, NODES_PER_PANEL - 1))
    within = legendre.legval(nodes, legendre.legint(interpolants, lbnd=-1)).T
    earlier = np.kron(np.tri(panels, k=-1) * halves, np.tile(weights, (NODES_PER_PANEL, 1)))
    integrals = np.vstack([earlier + np.kron(np.diag(halves), within), np.kron(halves, weights)])
    return np.append(edges[:-1, None] + halves[:, None] * (1 + nodes), end), np.pad(integrals, ((0, 0), (0, 1)))
