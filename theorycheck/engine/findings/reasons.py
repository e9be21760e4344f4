"""The words for each reason. The fields in braces are the facts of a note."""

from dataclasses import dataclass

from theorycheck.engine.judges.outcomes import Reason


@dataclass(frozen=True)
class Words:
    line: str = ""  # stands beside the verdict
    why: str = ""
    remedy: str = ""  # for a verdict that is inconclusive


WORDS = {
    Reason.NOISE: Words(
        why="The interval for {what} holds both values that the claim allows and values that it does not.",
        remedy="About {factor:,.0f} times the replicates would decide it, if the estimate stays where it is.",
    ),
    Reason.ON_THE_LIMIT: Words(
        why="The estimate of {what} lies on the limit of what the claim allows.",
        remedy="Draw more replicates, or give the claim a wider tolerance if it is meant to be attained.",
    ),
    Reason.IMPRECISE: Words(
        "{count:,} too near to tell",
        "{count:,} values lie within their own Monte Carlo error of the bound, the first at {cell}.",
        "Raise the draws.",
    ),
    Reason.TOO_FEW: Words(
        "too few measurements at {cell}",
        "The cell {cell} has too few measurements for an error to be estimated.",
        "Raise the replicates, or leave that cell out.",
    ),
    Reason.FAILURES: Words(
        "{share:.2%} failed at {cell}",
        "{count:,} of {total:,} measurements failed, most often with this status: {status}.",
        "A failed replicate may be the one that decides. Mend the cause, which `replay` shows, or leave the cell out.",
    ),
    Reason.NOTHING_SELECTED: Words(
        "nothing selected",
        "No cell or replicate meets the claim's condition, so it says nothing here.",
        "Add cells that meet it.",
    ),
    Reason.NOT_APPLICABLE: Words("nothing to judge", "{why}", "{remedy}"),
    Reason.UNDEFINED: Words(
        "undefined at {cell}",
        "At {cell} a formula is not a number, or the probability is above 1.",
        "Mend the formula, or leave that cell out with `where`.",
    ),
    Reason.VACUOUS: Words(
        "vacuous in {count} of {cells} cells",
        "The probability is not above 0, and so the bound is vacuous, in {count} of {cells} cells.",
        "Add cells in which it is positive.",
    ),
    Reason.NUMERICAL_ERROR: Words(
        "lost in numerical error at {cell}",
        "The statistic is lost in numerical error or noise in {count} cells, the first being {cell}.",
        "Use sizes at which it is larger, or draw more.",
    ),
    Reason.NOT_POSITIVE: Words(
        "no power law at {cell}",
        "A slope needs a statistic with the sign of its formula, but at {cell} they are {level} and {formula}.",
        "If that is chance, raise the replicates. Otherwise state the rate of the size, as `abs(mean(...))` does.",
    ),
    Reason.NO_SIZE: Words(
        "no axis to fit",
        "A slope needs cells with two or more sizes, within the region that the claim speaks of.",
        "Add larger sizes to the grid.",
    ),
    Reason.INFINITE: Words(
        "infinite in {count} of {cells} cells", "The statistic is infinite at {cell}, so no constant bounds it."
    ),
    Reason.BENDS: Words(
        "not a power law", "Statistic/formula is not a power law in {axis}: on one step its slope is {slope}."
    ),
    Reason.UNTESTED_AXIS: Words("untested in {axis}", "These cells cannot test the dependence on {axis}."),
    Reason.UNTESTED_EDGE: Words(
        "untested {direction}",
        "No cell is near the edge of the region, so the slope {direction} is an extrapolation, and is not judged.",
    ),
    Reason.UNTESTED_PART: Words("untested: {part}"),
    Reason.RATIO_RANGE: Words(why="Statistic/formula runs from {least} at {first} to {most} at {last}."),
    Reason.SELECTED: Words("on {share:.1%} of the replicates"),
    Reason.CASES: Words("{verdict} in {count} of {total} cases", "The numbers are those of the case {case}."),
    Reason.OWN_WORDS: Words("{measured}", "{reading}", "{remedy}"),
}
