"""The one place where a judge's numbers become sentences."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from theorycheck.engine.cells import Axes, describe
from theorycheck.engine.claims.premises import PremiseState
from theorycheck.engine.claims.typesetting import quoted
from theorycheck.engine.findings.finding import Finding
from theorycheck.engine.findings.reasons import WORDS
from theorycheck.engine.judges.outcomes import Check, Judgement, Kind, Note, Reason, note
from theorycheck.stats.estimate import Estimate, binomial_interval
from theorycheck.stats.verdict import Verdict

STATE_OF_PREMISE = {PremiseState.MET: "met", PremiseState.UNPROVEN: "undetermined", PremiseState.FAILED: "failed"}
SUPERSCRIPTS = {1: "", 2: "²", 3: "³"}
MOST_REPLICATES = 1000  # times as many: beyond that, the estimate is on its limit for all that anyone can tell


def in_words(judgement: Judgement, premises: Mapping[str, Sequence[PremiseState]], hidden: Collection[str]) -> Finding:
    """`premises` has the state of each in each cell. The `hidden` axes follow from others, and name no cell."""
    writer, verdict = Writer(hidden), judgement.verdict
    deciding = [check for check in judgement.checks if check.verdict is verdict]
    doubts = _doubts(deciding, judgement.notes) if verdict is Verdict.INCONCLUSIVE else []
    causes = [check.cause for check in judgement.checks if check.cause]

    remarks = [writer.filled(WORDS[each.reason].line, each) for each in [*causes, *judgement.notes]]
    lines = [*writer.lines(judgement), *remarks, writer.worst(judgement)]
    reasons = [
        writer.filled(text, each) for each in doubts for text in (WORDS[each.reason].why, WORDS[each.reason].remedy)
    ]
    sentences = [
        *reasons,
        *(writer.filled(WORDS[each.reason].why, each) for each in [*causes, *judgement.notes]),
        writer.growths(judgement),
    ]
    lines, reasons, sentences = ([*dict.fromkeys(filter(None, each))] for each in (lines, reasons, sentences))
    unmet = [line for name, states in premises.items() for line in _unmet(name, states)] or ["met"] * bool(premises)
    states = [state for each in premises.values() for state in each]
    cells = [check.cell for check in deciding] + [check.cause.facts.get("cell") for check in deciding if check.cause]
    return Finding(
        verdict,
        "; ".join(lines),
        sharpness=_sharpness(judgement),
        reading=" ".join(sentences),
        points=judgement.points,
        exponents=dict(judgement.exponents),
        constant=float(judgement.constant.value) if judgement.constant else None,
        constant_stderr=float(judgement.constant.stderr) if judgement.constant else 0.0,
        details={heading: writer.detail(each) for heading, each in judgement.details.items()},
        reason=" ".join(reasons),
        worst_cell=writer.shown(next(filter(None, cells), judgement.extreme[0] if judgement.extreme else {})),
        premises="; ".join(unmet),
        premise_state=str(max(states, key=list(PremiseState).index)) if states else None,
        checks=judgement.checks,
        panels=judgement.panels,
        lines=tuple(lines),
        sentences=tuple(sentences),
        premise_lines=tuple(unmet),
    )


@dataclass(frozen=True)
class Writer:
    hidden: Collection[str]

    def shown(self, cell: Axes) -> Axes:
        return {axis: value for axis, value in cell.items() if axis not in self.hidden}

    def at(self, cell: Axes) -> str:
        return f" at {describe(self.shown(cell))}" if self.shown(cell) else ""

    def lines(self, judgement: Judgement) -> list[str]:
        """What was measured, in plain text."""
        lines = [f"slope in {axis}: {with_interval(each)}" for axis, each in judgement.exponents.items()]
        slopes = [check for check in judgement.checks if check.kind is Kind.SLOPE]
        for check in judgement.checks:
            if check.kind is not Kind.SLOPE:
                lines.append(self._line(check))
            elif check.label != slopes[0].label and check.verdict is not Verdict.HOLDS:
                lines.append(f"{check.label}: {check.verdict}")
        return lines

    def worst(self, judgement: Judgement) -> str:
        """The worst cell of a rate. Other checks name theirs."""
        if judgement.extreme and judgement.exponents:
            cell, ratio = judgement.extreme
            return f"statistic/formula reaches {number(ratio.value)}{self.at(cell)}"
        places = (self.at(check.cell) for check in judgement.checks if check.kind is Kind.SLOPE)
        return next((f"worst{place}" for place in places if place), "")

    def _line(self, check: Check) -> str:
        label = f"{check.label}: " if check.label else ""
        match check.kind:
            case Kind.VALUE:
                measured = _measured(check.value, *check.interval)
                return f"{label}{measured}{self.at(check.cell)}, against {_allowed(check.allowed)}"
            case Kind.COUNT:
                low, high = binomial_interval(int(check.value), check.count)
                worst = f", the {'farthest' if check.value else 'nearest'}{self.at(check.cell)}"
                return f"{label}{check.value:,.0f} of {check.count:,} outside [{low:.2%}, {high:.2%}]{worst}"
            case Kind.ZERO if check.verdict is Verdict.HOLDS:
                return "rounding error"
            case Kind.ZERO:
                return f"{check.value:.1e}{self.at(check.cell)}, where theory has 0 and rounding {check.allowed[1]:.0e}"
        return ""

    def growths(self, judgement: Judgement) -> str:
        """What a rate was judged by, which is not the statistic's own slope."""
        slopes = [check for check in judgement.checks if check.kind is Kind.SLOPE and check.label]
        several = len({check.label for check in slopes}) > 1
        parts = [
            f"{_measured(check.value, *check.interval, digits=3)} {_way(check.direction, quote=True)}"
            + (f" for {quoted(check.label)}" if several else "")
            for check in slopes
        ]
        return f"Statistic/formula has the slope {', '.join(parts)}." if parts else ""

    def filled(self, template: str, source: Note) -> str:
        """In a sentence, which is Markdown, names and cells are quoted. In a `line` they are plain."""
        quote = template != WORDS[source.reason].line
        return template.format(**{name: self._fact(name, each, quote) for name, each in source.facts.items()}).strip()

    def _fact(self, name: str, value: Any, quote: bool) -> Any:
        if name == "readings":
            return "; ".join(f"{quoted(f'along={along!r}')} gives {verdict}" for along, verdict in value)
        if name == "direction":
            return _way(value, quote)
        if isinstance(value, Mapping):
            value = describe(self.shown(value))
        elif name not in {"axis", "label", "code"}:
            return number(value) if isinstance(value, float) and name not in {"share", "factor"} else value
        return quoted(value) if quote else value

    def detail(self, value: Any) -> str:
        """A pair is a range, and a table has a list of estimates for each axis."""
        match value:
            case (low, high):
                return f"{self.detail(low)} to {self.detail(high)}"
            case Mapping():
                return "; ".join(f"in {axis}: {', '.join(map(with_error, each))}" for axis, each in value.items())
            case int() | np.integer():
                return f"{value:,}"
        return number(value) if isinstance(value, float) else str(value)


def _doubts(undecided: Sequence[Check], notes: Sequence[Note]) -> list[Note]:
    """Where an interval has no end, and replicates have failed, that is why."""
    failures = [each for each in notes if each.reason is Reason.FAILURES]
    explained = [check for check in undecided if check.cause or not failures or np.isfinite(check.interval).all()]
    return [*failures, *(check.cause or _noise(check) for check in explained)]


def _noise(check: Check) -> Note:
    """An error falls as the root of the replicates, so the distance from the limit says how many are needed."""
    (least, most), (low, high), value = check.allowed, check.interval, check.value
    if np.isnan([low, high]).any():
        return note(Reason.NO_ERROR, what=quoted(check.label) if check.label else "a slope")
    if check.kind is Kind.VALUE and value == low == 0 < most < 1 and most < high:
        return note(Reason.TOO_RARE_TO_SHOW, cell=check.cell, count=round(1 / most))
    gaps = [(abs(limit - value), high - value if limit > value else value - low) for limit in (least, most)]
    with np.errstate(all="ignore"):
        factor = 2 * max((np.divide(width, gap) ** 2 for gap, width in gaps if gap < np.inf), default=np.nan)
    what = f"the slope {_way(check.direction, quote=True)}" if check.kind is Kind.SLOPE else quoted(check.label)
    if low > most or high < least:
        return note(Reason.ONE_OF_MANY, what=what)
    if not factor < MOST_REPLICATES:
        return note(Reason.ON_THE_LIMIT, what=what)
    return note(Reason.NOISE, what=what, factor=float(f"{max(factor, 2):.1g}"))


def _sharpness(judgement: Judgement) -> str:
    slopes = [check for check in judgement.checks if check.sharpness]
    if not slopes:
        return str(judgement.sharpness or "")
    return ", ".join(f"{each.sharpness} {_way(each.direction)}" for each in slopes if each.label == slopes[0].label)


def _way(direction: Mapping[str, float], quote: bool = False) -> str:
    """As in "in n", or "along n = p³"."""
    mark = quoted if quote else str
    (slowest, unit), *others = sorted(
        direction.items(), key=lambda each: (abs(each[1]), -list(direction).index(each[0]))
    )
    if not others:
        return f"in {mark(slowest)}" if unit > 0 else f"as {mark(slowest)} shrinks"
    powers = {axis: round(power / unit, 2) for axis, power in others}
    ties = (f"{axis} = {slowest}{SUPERSCRIPTS.get(power, f'^{power:g}')}" for axis, power in powers.items())  # type: ignore[call-overload]
    return f"along {mark(', '.join(ties))}"


def _unmet(name: str, states: Sequence[PremiseState]) -> list[str]:
    return [
        f"{name} {STATE_OF_PREMISE[state]}"
        + (f" in {states.count(state)} of {len(states)} cells" if states[1:] else "")
        for state in (PremiseState.FAILED, PremiseState.UNPROVEN)
        if state in states
    ]


def _allowed(limits: tuple[float, float]) -> str:
    # An allowance for rounding is not worth showing.
    least, most = (number(round(each, 9) if abs(each) < 1e-9 else each, digits=4) for each in limits)
    return (
        f"at most {most}"
        if limits[0] == -np.inf
        else f"at least {least}"
        if limits[1] == np.inf
        else f"{least} to {most}"
    )


def _measured(value: float, low: float, high: float, digits: int | None = None) -> str:
    """With `digits` decimals, or else with as many significant digits as the interval leaves meaningful."""
    if digits is not None:
        return "{} [{}, {}]".format(*(signed(each, digits) for each in (value, low, high)))
    if low == high:
        return number(value, digits=6)
    needed = np.ceil(np.log10(abs(value) / (high - low))) + 2 if 0 < high - low < abs(value) < np.inf else 3
    return "{} [{}, {}]".format(*(number(each, int(np.clip(needed, 3, 9))) for each in (value, low, high)))


def with_interval(estimate: Estimate, digits: int = 3) -> str:
    return _measured(estimate.value, *estimate.interval(), digits=digits)


def with_error(estimate: Estimate) -> str:
    return f"{signed(estimate.value, 3)} ± {estimate.stderr:.3f}"


def signed(value: float, digits: int = 2) -> str:
    return f"{value:z.{digits}f}".replace("-", "−") if abs(value) < 1e5 else number(value, 2)


def number(value: float, digits: int = 3) -> str:
    text = f"{abs(value):,.{digits}g}" if not 10**digits <= abs(value) < 1e6 else f"{abs(value):,.0f}"
    return ("−" if value < 0 else "") + text.replace("inf", "∞")
