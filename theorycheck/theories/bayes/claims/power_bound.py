"""Judging a bound (p_G^k/n)^s, whose constant is unknown, from a statistic measured on a grid.

The bound speaks of the region p_G^k ≤ n. It holds if statistic/bound grows along neither edge of that region. With
statistic ∝ n^a p_G^b, the growth is a + s where p_G is fixed, and b + k a where n = p_G^k.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from theorycheck.arrays import Array
from theorycheck.engine.claim import Finding
from theorycheck.engine.judges import DIMENSION_MARGIN, MARGIN, combine, judge_exponent
from theorycheck.engine.wording import with_interval
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.exponents import PowerLaw
from theorycheck.theories.bayes.premises import varied_sizes

NEAR_THE_EDGE = 0.01  # p_G^k/n
NOTABLE_DRIFT = 0.02  # of p_G with n


@dataclass(frozen=True)
class PowerBound:
    """The bound (p_G^k/n)^s, up to a constant.

    Parameters
    ----------
    dimension_power
        k.
    exponent
        s.

    Examples
    --------
    >>> tc.PowerBound(dimension_power=3, exponent=1 / 2)(n=6400, effective_dimension=4)
    0.1
    """

    dimension_power: float  # k
    exponent: float  # s

    def __call__(self, n: Array, effective_dimension: Array) -> Array:
        return (effective_dimension**self.dimension_power / n) ** self.exponent

    @property
    def diagonal(self) -> str:
        return f"n = p_G^{self.dimension_power:g}".removesuffix("^1").replace("^2", "²").replace("^3", "³")

    def judge(self, n: Array, p_g: Array, estimates: Sequence[Estimate]) -> Finding:
        """For one statistic, given in each cell of a grid with at least two values of n."""
        law, k = PowerLaw(varied_sizes(n, p_g), estimates), self.dimension_power
        # Under a smoothness prior p_G drifts with n even at a single p, and the bound drifts with it.
        drift = 0.0 if "p_G" in law.exponents else float(np.polyfit(np.log(n), np.log(p_g), 1)[0])
        growth = law.contrast({"n": 1}, self.exponent * (1 - k * drift))
        edges, growths = [judge_exponent("n", [growth], 0)], f"{with_interval(growth, 3)} in n"
        sharpness = edges[0].sharpness
        if "p_G" in law.exponents:
            # Where the exponent of n is attained, statistic/bound is free of n, and the second edge is seen at any n.
            # Elsewhere it is an extrapolation, which a crossover would fool.
            seen = abs(growth.value) <= MARGIN
            growth = law.contrast({"p_G": 1, "n": k})
            growths += f" and {with_interval(growth)} along {self.diagonal}"
            if seen or np.max(p_g**k / n) >= NEAR_THE_EDGE:
                edges.append(judge_exponent("p_G", [growth], 0, margin=DIMENSION_MARGIN))
                sharpness += ", " + edges[1].sharpness.replace("in p_G", "in p_G" if seen else f"along {self.diagonal}")
            else:
                sharpness += f", untested along {self.diagonal}"
                growths += ", extrapolated"
        elif abs(drift) >= NOTABLE_DRIFT:
            sharpness = sharpness.replace("in n", f"along p_G ∝ n^{drift:.2f}")
        return combine(
            *edges,
            measured="; ".join(f"slope in {name}: {with_interval(each, 3)}" for name, each in law.exponents.items()),
            sharpness=sharpness,
            reading=growths,
            exponents=law.exponents,
        )
