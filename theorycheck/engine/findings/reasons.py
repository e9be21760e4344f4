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
    Reason.ONE_OF_MANY: Words(
        why="The interval for {what} lies beyond the claim, but as one of several comparisons that may be chance.",
        remedy="Two to four times the replicates would decide it, if the estimate stays where it is.",
    ),
    Reason.ON_THE_LIMIT: Words(
        why="The estimate of {what} lies on the limit of what the claim allows.",
        remedy="Draw more replicates, or give the claim a wider tolerance if it is meant to be attained.",
    ),
    Reason.TOO_RARE_TO_SHOW: Words(
        why="At {cell} no event was seen, but only one in {count:,} is allowed, which so few replicates cannot show.",
        remedy="Draw four times that many, or leave such cells out with `where`.",
    ),
    Reason.NO_ERROR: Words(
        why="No interval can be given for {what}: some value is infinite or not positive, or there are too few.",
        remedy="Raise the replicates, or leave out the cells at fault.",
    ),
    Reason.IMPRECISE: Words(
        "{count:,} too near to tell",
        "{count:,} values lie within their own Monte Carlo error of the bound, the first at {cell}.",
        "Raise the draws.",
    ),
    Reason.RARE_EVENTS: Words(
        "too few events",
        "At {cell} nearly all replicates agree, so the rare ones that may carry the mean are unknown.",
        "Raise the replicates until five or more of those occur. To say that none ever does, bound each replicate.",
    ),
    Reason.HEAVY_TAIL: Words(
        "heavy tail",
        "At {cell} the tail is so heavy that the mean may lie far beyond the sample's, or be infinite.",
        "State the claim for the median or a logarithm, or draw many more replicates. If the column cannot exceed "
        "some c, say so by `min(column, c)`.",
    ),
    Reason.FAR_QUANTILE: Words(
        "quantile beyond the sample",
        "At {cell} the quantile may lie beyond every replicate.",
        "Raise the replicates, so that ten or more are expected beyond it.",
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
        "If that is chance, raise the replicates. Otherwise leave the cell out with `where`, or state the rate of "
        "`abs(mean(...))`.",
    ),
    Reason.NO_SIZE: Words(
        "no axis to fit",
        "A slope needs cells with two or more sizes, within the region that the claim speaks of.",
        "Add larger sizes to the grid.",
    ),
    Reason.INFINITE: Words(
        "infinite in {count} of {cells} cells", "The statistic is infinite at {cell}, so no constant bounds it."
    ),
    Reason.NARROW_AXIS: Words(
        "too short a range of {axis}",
        "Statistic/formula has a slope in {axis}, but that axis varies by less than a factor of 1.4.",
        "Widen it. If it nears a point other than 0, make the distance to that point the axis.",
    ),
    Reason.BENDS: Words(
        "not a power law",
        "The fitted slope hides a bend: at the far end of {axis}, statistic/formula has the slope {slope}.",
        "Extend the grid in {axis}, to see whether that lasts.",
    ),
    Reason.LEVELLING_OFF: Words(
        "not yet asymptotic in {axis}",
        "Statistic/formula may be levelling off: on the last two steps in {axis} its slope is {previous}, then {last}.",
        "Extend the grid in {axis}, and leave out its first sizes with `where`; or raise the replicates.",
    ),
    Reason.MAY_LEVEL_OFF: Words(
        "a later plateau is not ruled out",
        "These sizes and replicates cannot show whether the slope falls, so a plateau could pass for growth.",
    ),
    Reason.CLOSING_IN: Words(
        "not yet asymptotic in {axis}",
        "The gap to the limit is beyond the tolerance at {cell}, but is still closing, with the slope {slope}.",
        "Extend the grid in {axis}. To claim the tolerance on these very cells, use a `Bound` on both sides.",
    ),
    Reason.AMBIGUOUS: Words(
        "the direction is not stated",
        "The verdict depends on where the axes are heading: {readings}.",
        "Add the `along` that you mean.",
    ),
    Reason.NO_SLOPE_ACROSS_ZERO: Words(
        "untested in {axis}",
        "The formula names {axis}, but no two of its values lie on one side of 0, so it has no slope.",
        "Add such a value, or name the other axes in `along`.",
    ),
    Reason.MAY_BE_ROUNDING: Words(
        "may be rounding error at {cell}",
        "The rate fails at {cell}, but the statistic there is {level}, the size of a rounding error.",
        "Leave such cells out with `where`; or, if the value is real, return it in larger units.",
    ),
    Reason.NOT_RANDOM: Words(
        "nothing random",
        "At {cell} the simulator never draws from `rng`, so its replicates are one value, and show no probability.",
        "Draw all random numbers from `rng`.",
    ),
    Reason.TAKEN_AS_EXACT: Words(
        "taken as exact", "In {count} of {cells} cells the simulator never draws from `rng`, and is taken as exact."
    ),
    Reason.TAKEN_AS_ZERO: Words(why="Values of at most {residue} are taken as the rounding of 0."),
    Reason.UNSEEN_EVENTS: Words(why="A mean could have missed an event rarer than 1 in {count:,}."),
    Reason.ABOVE_THE_RANGE: Words("vacuous for {label} in {count} of {cells} cells"),
    Reason.UNTESTED_AXIS: Words("untested in {axis}", "These cells cannot test the dependence on {axis}."),
    Reason.UNTESTED_EDGE: Words(
        "untested {direction}",
        "No cell is near the edge of the region, so the slope {direction} is an extrapolation, and is not judged.",
        "Add cells near that edge.",
    ),
    Reason.UNTESTED_PART: Words("untested: {part}"),
    Reason.RATIO_RANGE: Words(why="Statistic/formula runs from {least} at {first} to {most} at {last}."),
    Reason.SELECTED: Words("on {share:.1%} of the replicates"),
    Reason.NONE_SELECTED: Words("none selected at {cell}", "In {count} cells no replicate meets the condition."),
    Reason.CASES: Words("{verdict} in {count} of {total} cases", "The numbers are those of the case {case}."),
    Reason.OWN_WORDS: Words("{measured}", "{reading}", "{remedy}"),
}
