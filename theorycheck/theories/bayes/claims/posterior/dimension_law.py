from dataclasses import replace

import numpy as np
import pandas as pd

from theorycheck.engine.claim import Finding
from theorycheck.engine.config.grid import Grid
from theorycheck.engine.simulator import Columns
from theorycheck.stats.verdict import jointly
from theorycheck.theories.bayes.claims.base import Claim, Panel
from theorycheck.theories.bayes.claims.posterior.gaussian_all_sets import GaussianAllSets
from theorycheck.theories.bayes.claims.posterior.gaussian_symmetric_sets import GaussianSymmetricSets
from theorycheck.theories.bayes.claims.power_bound import PowerBound
from theorycheck.theories.bayes.sample import Sample

POWERS = (3, 2)


class _AllSets(GaussianAllSets):
    bound = PowerBound(dimension_power=2, exponent=1 / 2)


class _SymmetricSets(GaussianSymmetricSets):
    bound = PowerBound(dimension_power=2, exponent=1)


DISTANCES = {"all sets": _AllSets(), "symmetric sets": _SymmetricSets()}


class DimensionLaw(Claim):
    id = "dimension-law"
    title = "A sharper power of the effective dimension"
    statement = r"""
Where $\tau\sqrt{n}$ is bounded the Gaussian approximation needs only $p_G^2 \ll n$, as Katsevich proved:

$$
\mathrm{TV} \lesssim \sqrt{p_G^2/n}, \qquad \mathrm{TV}_{\mathrm{sym}} \lesssim p_G^2/n .
$$

The figure has every cell of the first experiment, against $p_G^3/n$ and against $p_G^2/n$. Under the right
law the lines for different $p$ coincide.
"""
    formula = r"\sqrt{p_G^2/n}"
    needs = {"n": 2}
    side_by_side = True

    def measure(self, sample: Sample) -> Columns:
        return sample.laplace_row("tv", "tv_symmetric")

    @classmethod
    def panels(cls) -> tuple[Panel, ...]:
        return tuple(
            Panel(name, claim.y_label, f"p_G^{power}/n", f"$p_G^{power}/n$", slope=claim.bound.exponent)
            for name, claim in DISTANCES.items()
            for power in POWERS
        )

    def case_axes(self, grid: Grid, conditions: pd.DataFrame) -> list[str]:
        return _AllSets().case_axes(grid, conditions)

    def own_premises(self, conditions: pd.DataFrame) -> dict[str, bool]:
        return _AllSets().own_premises(conditions)

    def judge(self, table: pd.DataFrame) -> Finding:
        findings = {name: claim.judge(table) for name, claim in DISTANCES.items()}
        first = findings["all sets"]
        if not all(finding.exponents for finding in findings.values()):
            return next(finding for finding in findings.values() if not finding.exponents)

        tables, details = [], {}
        for name, finding in findings.items():
            points = finding.points.assign(statistic=name).drop(columns=["delta3", "diamond", "reference"])
            abscissae = {f"p_G^{power}/n": points.p_G**power / points.n for power in POWERS}
            cubed, squared = (
                np.exp(np.ptp(np.log(points.value / x ** DISTANCES[name].bound.exponent))) for x in abscissae.values()
            )
            tables.append(points.assign(**abscissae))
            details[f"on {name}"] = f"{finding.verdict}; {finding.sharpness}"
            details[f"{name}: factor by which the constant varies"] = f"{squared:.1f}; {cubed:.1f} under p_G³/n"
        verdict = jointly(finding.verdict for finding in findings.values())
        shown = next(finding for finding in findings.values() if finding.verdict is verdict)
        return replace(
            shown,
            reading="",
            details=details,
            points=pd.concat(tables),
            exponents=first.exponents,
            constant=first.constant,
            constant_stderr=first.constant_stderr,
            looseness=(),
        )
