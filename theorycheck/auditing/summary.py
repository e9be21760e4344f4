"""An audit in words and tables, for a terminal, a notebook or a page."""

import warnings
from collections.abc import Iterator
from html import escape
from math import ceil
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from theorycheck.arrays import Array, Seed
from theorycheck.auditing.measures.conflict import Conflict
from theorycheck.auditing.measures.intervals import noise_in_ends, percent, tails
from theorycheck.auditing.priors import WEAK
from theorycheck.auditing.result import ROWS_NAMED, Findings
from theorycheck.errors import InputError
from theorycheck.inference.distance.laplace import laplace_error
from theorycheck.inference.distance.search import CLEAR_RISE, Search
from theorycheck.stats.estimate import Estimate

GOOD, ROUGH = 0.02, 0.1  # on the error in any probability
ROUNDING = 1e-10
MOST_SHOWN = 8  # coordinates of a point
MOST_ENTRIES = 2**28  # in the draws handed back: 2 GB
NOTABLE_SHARE = 0.1
NOTABLE_NOISE = 0.1  # standard deviations
NOTABLE_MOVE = 0.05  # standard deviations


class Audit(Findings):
    """What `audit` found. It prints as a short report.

    `to_dict` and `--json` use the same names, but where another is given. There an estimate is `{"value", "stderr"}`.
    What a model does not allow to be measured is empty or None.

    Attributes
    ----------
    answer, notes, prior
        The conclusions; what was done to the input; the prior and its units.
    laplace
        The `LaplaceError`. In JSON its fields stand at the top level.
    ellipsoid_mass
        The posterior mass of the Gaussian's ellipsoid, at the audit's `confidence`.
    coefficients
        A table of the Gaussian and the corrected intervals, the mean's shift in sds, the simulated coverage, and the
        robust (sandwich) standard error over the model's. In JSON it is `intervals`, and `coefficients` has the
        estimates by name.
    rows, n, p, effective_dimension
        Trials and frequency weights count towards n; an exposure does not.
    aliased
        Columns of the design that were left out.
    prior_conflict
        If the data contradict the prior: the `p_value`, and the prior's `pulls` on the estimates, in sds.
    skew_shares
        Each row's share of the whitened third derivative. In JSON, `skewing_rows`.
    conditions
        The theorems' conditions at the fitted coefficients.
    resampling
        On new data from the fit: the intervals' coverage, and the size of the likelihood-ratio test of all
        coefficients. In JSON, `simulation`.
    dispersion, overdispersed
        Pearson's ratio, flagged above 1.1 and 3 standard errors. Single 0/1 outcomes cannot show it.
    estimated_variance, estimated_dispersion
        Of a Gaussian or a gamma response, if it was not given.
    groups, log_likelihood, laplace_log_likelihood
        For a random intercept: its groups, and the maximum by quadrature and by Laplace's method.
    forecast
        The `n` and `rows` at which the error falls to `level`.

    Examples
    --------
    >>> import pandas as pd
    >>> audit = tc.audit(pd.DataFrame({"y": [3, 5, 4, 8]}), "y ~ 1", "poisson", rng=0)
    >>> audit.rows, audit.overdispersed, round(audit.laplace.tv.value, 2)
    (4, False, 0.03)
    """

    @property
    def answer(self) -> list[str]:
        """The conclusions in plain words, most important first."""
        return list(_answer(self))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """By title, as text."""
        noise = f"the corrected ends have standard errors up to {noise_in_ends(self.coefficients):.1g} sds"
        tables = {
            "Figures (± one standard error)": _figures(self),
            f"{percent(self.confidence)} intervals ({noise})": _intervals(self),
        }
        if len(self.conditions):
            known = "" if self.estimated_variance is None else ", were the variance known"
            tables["The theorems' conditions (sufficient, not necessary)" + known] = self.conditions.reset_index()
        return tables

    def draws(self, count: int = 4000, *, rng: Seed = None) -> pd.DataFrame:
        """Draws from the true posterior, on the parameters' own scale.

        They are resampled from the audit's own, so a few may repeat. If it has too few, more are made. There is a
        warning if the audit is not reliable.

        Parameters
        ----------
        count : int
        rng : int or numpy.random.Generator, optional

        Returns
        -------
        pandas.DataFrame
            A row for each draw, and a column for each row of `coefficients`.

        Examples
        --------
        >>> import theorycheck as tc
        >>> audit = tc.audit(pd.DataFrame({"y": [3, 5, 4, 8]}), "y ~ 1", "poisson", rng=0)
        >>> round(float(np.exp(audit.draws(rng=0).Intercept).mean()), 1)
        5.0
        """
        return pd.DataFrame(self._drawn(count, rng), columns=self.quantities.names)

    def to_arviz(self, count: int = 4000, *, rng: Seed = None) -> Any:
        """The same draws for ArviZ, as one chain, with each array in its own shape. It needs the extra `arviz`.

        Parameters
        ----------
        count : int
        rng : int or numpy.random.Generator, optional

        Returns
        -------
        xarray.DataTree
            With the group `posterior`. In a name, which xarray restricts, / becomes ÷, and chain or draw gains a _.

        Examples
        --------
        >>> import theorycheck as tc
        >>> audit = tc.audit(pd.DataFrame({"y": [3, 5, 4, 8]}), "y ~ 1", "poisson", rng=0)
        >>> audit.to_arviz(rng=0).posterior["Intercept"].shape
        (1, 4000)
        """
        from arviz_base import from_dict

        arrays = self.quantities.split(self._drawn(count, rng)[None])
        names = [f"{name}_" if name in {"chain", "draw"} else name.replace("/", "÷") for name in arrays]
        return from_dict({"posterior": dict(zip(names, arrays.values(), strict=True))})

    def _drawn(self, count: int, rng: Seed) -> Array:
        most = MOST_ENTRIES // max(self.p, len(self.coefficients))
        if not (isinstance(count, int | np.integer) and 1 <= count <= most):
            raise InputError(f"count is {count!r}, but must be a whole number from 1 to {most:,}")
        error, generator = self.laplace, np.random.default_rng(rng)
        if error.reliable and count > error.sample.worth:
            error = laplace_error(self.fit, draws=max(ceil(2.5 * count), len(error.sample.points)), rng=generator)
        if not error.reliable:
            warnings.warn("the audit is not reliable, so these draws may be far from the posterior", stacklevel=3)
        return self.quantities(self.fit.mode + self.fit.metric.unwhiten(error.sample.resample(count, generator)))

    def to_dict(self) -> dict[str, Any]:
        return {"answer": self.answer, **super().to_dict()}

    def __repr__(self) -> str:
        tables = (f"{title}\n{table.to_string(index=False)}" for title, table in self.tables.items())
        return "\n\n".join(["\n".join(self.answer), *tables])

    def html_parts(self) -> tuple[str, str]:
        """The answer, and the tables."""
        first, *others = map(escape, self.answer)
        words = f"<p><strong>{first}</strong></p><ul>{''.join(f'<li>{each}</li>' for each in others)}</ul>"
        tables = (
            f"<h3>{escape(title)}</h3>{table.to_html(index=False, border=0)}" for title, table in self.tables.items()
        )
        return words, "".join(tables)

    def _repr_html_(self) -> str:
        # A notebook would read a pair of dollars in a column's name as mathematics.
        body = "".join(self.html_parts()).replace("$", "<span>$</span>")
        return f'<div class="tex2jax_ignore mathjax_ignore">{body}</div>'


def _answer(audit: Findings) -> Iterator[str]:
    error, confidence = audit.laplace, percent(audit.confidence)
    if audit.prior_conflict:
        yield _conflict(audit.prior_conflict, may_go_weak=bool(audit.family) and not audit.prior.startswith(WEAK))
    if audit.dispersion and audit.overdispersed:
        quantile = special.ndtri(tails(audit.confidence)[1])
        coverage = special.erf(quantile / np.sqrt(2) / audit.coefficients.robust_ratio).mean()
        yield (
            "Do not trust this model's intervals: the data are overdispersed, with "
            f"{audit.dispersion.ratio.value:.1f} times the variance that it allows. Its posterior is too narrow "
            f"however Gaussian it is: judging by robust standard errors, a {confidence} interval covers about "
            f"{coverage:.0%}.{_remedy_for_overdispersion(audit.family or '')}"
        )
    elif audit.doubted is not None:
        yield (
            f"The model's variance is in doubt: the robust standard error of {audit.doubted} is "
            f"{audit.coefficients.robust_ratio[audit.doubted]:.1f} times its own. All that follows takes the model "
            "as right."
        )
    if "laplace_estimate" in audit.coefficients:
        yield _inner_laplace(audit.coefficients)
    if not error.reliable:
        yield "The posterior is too far from its Gaussian approximation to be measured: the figures are not reliable."
        if (mixing := error.mixing) and not mixing.good:
            yield (
                f"The chains did not mix: R-hat is {mixing.r_hat:.2f}, the effective size is "
                f"{mixing.effective_size:.0f}, and {mixing.divergent:.1%} of the moves diverged."
            )
    elif error.tv.value < ROUNDING:
        yield "The Gaussian approximation is exact, up to rounding."
    else:
        quality = "good" if error.tv.value < GOOD else "rough" if error.tv.value < ROUGH else "poor"
        yield (
            f"The Gaussian approximation is {quality}: a posterior probability is off by up to {error.tv.value:.2g}, "
            f"or {error.tv_symmetric.value:.2g} for a region symmetric about the estimate. Its {confidence} "
            f"ellipsoid holds {audit.ellipsoid_mass.value:.1%} of the posterior."
        )
        yield from _culprits(audit)
        if mixing := error.mixing:
            yield f"The corrected intervals are from Markov chains, which mixed well: R-hat is {mixing.r_hat:.2f}."
    if error.reliable and (noise := noise_in_ends(audit.coefficients)) > NOTABLE_NOISE:
        yield f"The corrected ends are rough, with standard errors up to {noise:.2f} sds: more draws would mend that."
    if audit.fit.variational:
        yield "No smooth mode was found, so the Gaussian is a mean-field variational one, and its mean is the estimate."
    elif audit.fit.original:
        yield "The Gaussian is the one that was given, and its mean is the estimate."
    if error.search:
        yield _search(error.search)
    if simulation := audit.resampling:
        opening = f"In {simulation.replicates} data sets simulated from the fitted model,"
        if simulation.failures:
            yield f"{opening} {simulation.failures} have no finite estimate."
            opening = "In the others,"
        if simulation.coverage and simulation.test_size:
            intervals = f"Student's {confidence} intervals" if simulation.student else f"the {confidence} intervals"
            yield (
                f"{opening} {intervals} cover {simulation.coverage.value:.1%} of the time, and the "
                f"{percent(1 - audit.confidence)} likelihood-ratio test rejects the truth "
                f"{simulation.test_size.value:.1%} of the time."
            )
    if (forecast := audit.forecast) and error.tv.value > forecast.level:
        found, rows = forecast.simulated_tv, _rounded(forecast.rows)
        if found and found.value < 2 * forecast.level:
            yield f"About {rows} rows like these would bring the error to {forecast.level:g} (simulated: {found})."
        else:
            yield f"It would take more than {rows} rows like these to bring the error to {forecast.level:g}."
    if audit.estimated_variance is not None:
        remedy = "The fitted model's intervals are Student's, and allow for that already."
        if not (simulation and simulation.student):
            remedy = "The corrected intervals allow for that."
        yield (
            f"The variance was not given, and is estimated as {audit.estimated_variance:.4g}. The errors are those of "
            f"treating it as known: under the prior 1/σ², the true posterior is of Student's kind. {remedy}"
        )
    yield f"The prior is {audit.prior}."
    yield from audit.notes


def _remedy_for_overdispersion(family: str) -> str:
    if family.startswith("poisson"):
        return " The negative binomial model allows for that: --family negative-binomial, or statsmodels' own."
    return " A random intercept for each row allows for that: (1|id)." if family.startswith("binomial") else ""


def _inner_laplace(table: pd.DataFrame) -> str:
    moves = ((table.laplace_estimate - table.estimate) / table.sd).abs()
    opening = "Laplace's method for the random intercepts, which the usual mixed-model programs use, moves"
    if moves.max() < NOTABLE_MOVE:
        return f"{opening} no estimate by more than {max(moves.max(), 0.01):.2f} standard deviations."
    worst = table.loc[moves.idxmax()]
    return (
        f"{opening} the estimates by up to {moves.max():.2f} standard deviations: {worst.name} is "
        f"{worst.laplace_estimate:.4g} by that, and {worst.estimate:.4g} by quadrature, which all that follows uses."
    )


def _conflict(conflict: Conflict, *, may_go_weak: bool) -> str:
    pulls, chance = conflict.pulls.abs().nlargest(3), conflict.p_value
    named = ", ".join(f"{name} ({pull:.2g})" for name, pull in pulls.items() if pull >= pulls.iloc[0] / 2)
    test = "" if chance is None else f" (p = {chance:.1g})" if chance > 1e-9 else " (p < 1e-09)"
    return (
        f"The prior conflicts with the data{test}. The estimates that it pulls farthest, in standard deviations: "
        f"{named}. Widen it{', or use --prior weak' if may_go_weak else ''}."
    )


def _search(search: Search) -> str:
    opening = f"A search out to {_rounded(round(search.reach))} standard deviations from the mode"
    if search.rival is not None and search.rival_height is not None:
        place = ", ".join(
            [*(f"{each:.4g}" for each in search.rival[:MOST_SHOWN]), *["..."] * (len(search.rival) > MOST_SHOWN)]
        )
        if search.rival_height >= CLEAR_RISE:
            return (
                f"{opening} found a log-posterior {search.rival_height:.3g} higher at ({place}): fit again from there."
            )
        return f"{opening} found another mode at ({place}), and there may be more."
    if not search.contained:
        return f"{opening} found no end to the mass: the posterior may be improper."
    return f"{opening} found no rival mode, and the figures count any mass that it met."


def _culprits(audit: Findings) -> Iterator[str]:
    moves = audit.coefficients.largest_move.nlargest(3)
    if moves.iloc[0] < NOTABLE_MOVE:
        yield f"No coefficient's interval moves by more than {max(moves.iloc[0], 0.01):.2f} standard deviations."
    else:
        named = ", ".join(f"{name} ({move:.2f})" for name, move in moves.items() if move >= moves.iloc[0] / 2)
        yield f"The intervals that move most, in standard deviations: {named}."
    shares = audit.skew_shares.head(ROWS_NAMED)
    if len(shares) and audit.laplace.tv.value >= GOOD:
        named = shares[shares >= shares.iloc[0] / 4]
        rows = ", ".join(map(str, named.index))
        if named.sum() < NOTABLE_SHARE:
            yield f"No few rows cause the skew: the worst ({rows}) carry {named.sum():.1%} of it."
        else:
            yield f"The rows that skew the posterior most are {rows}, with {named.sum():.0%} of the skew."


def _figures(audit: Findings) -> pd.DataFrame:
    error, simulation = audit.laplace, audit.resampling
    has_evidence = np.isfinite(error.evidence_correction.stderr)
    sizes = {"rows": audit.rows, "observations, n": audit.n, "groups": audit.groups, "coefficients, p": audit.p}
    figures: dict[str, object] = {
        **{name: None if size is None else f"{size:,}" for name, size in sizes.items()},
        "effective dimension, p_G": f"{audit.effective_dimension:.2f}",
        "log-likelihood": audit.log_likelihood and f"{audit.log_likelihood:.3f}",
        "the same, by Laplace's method": audit.laplace_log_likelihood and f"{audit.laplace_log_likelihood:.3f}",
        "largest error in a probability": error.tv,
        "the same, for symmetric regions": error.tv_symmetric,
        f"mass of the {percent(audit.confidence)} ellipsoid": audit.ellipsoid_mass,
        "shift of the mean, in sds": error.mean_shift,
        "log evidence": error.log_evidence,
        "log evidence less Laplace's value": error.evidence_correction if has_evidence else None,
        "dispersion, against 1": audit.dispersion and audit.dispersion.ratio,
        f"coverage of {percent(audit.confidence)} intervals": simulation and simulation.coverage,
        f"size of the {percent(1 - audit.confidence)} test": simulation and simulation.test_size,
    }
    return pd.DataFrame(
        [(name, _shown(value)) for name, value in figures.items() if value is not None], columns=["figure", "value"]
    )


def _shown(figure: object) -> str:
    if isinstance(figure, Estimate) and figure.stderr < ROUNDING:
        return f"{round(figure.value, 6):z.9g}"
    return str(figure)


def _intervals(audit: Findings) -> pd.DataFrame:
    def row(name: str, each: pd.Series) -> dict[str, str]:
        def shown(value: float) -> str:
            if not 0 < each.sd < np.inf:
                return f"{value:z.4g}"
            digits = int(2 - np.floor(np.log10(each.sd)))
            return f"{value:z.{max(digits, 0)}f}" if digits < 7 else f"{value:.3e}"

        covers = {"covers": f"{100 * each.coverage:.0f}±{each.coverage_stderr:.0%}"} if "coverage" in each else {}
        return {
            "coefficient": name,
            "estimate": shown(each.estimate),
            **({"by Laplace": shown(each.laplace_estimate)} if "laplace_estimate" in each else {}),
            "Gaussian": f"{shown(each.gaussian_low)}, {shown(each.gaussian_high)}",
            "corrected": f"{shown(each.corrected_low)}, {shown(each.corrected_high)}",
            "shift/sd": f"{each['shift']:z.2f}±{each.shift_stderr:.2f}",
            **covers,
        }

    return pd.DataFrame(row(str(name), each) for name, each in audit.coefficients.iterrows())


def _rounded(count: int) -> str:
    return f"{float(f'{count:.2g}'):,.0f}"
