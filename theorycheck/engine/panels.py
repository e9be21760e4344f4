"""What a claim asks to have drawn."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Panel:
    """One plot of a finding's points: those of one `statistic`, against the column `x`."""

    statistic: str
    y_label: str
    x: str
    x_label: str = ""
    series: str | tuple[str, ...] | None = None  # the columns whose values each get a line
    slope: float | None = None  # the bound's, drawn as a triangle; a column "slope" gives each line its own
    reference: str | None = None  # the label for a curve through the column of that name, or else `curve`
    reference_per_line: bool = False
    at_largest: str | None = None  # a column, of which only one end is drawn
    at_smallest: str | None = None
    log_x: bool = True
    log_y: bool = True
    band: str | None = None  # the label for the range from minus the column "band" to plus it
    title: str = ""
    curve: str = "reference"
    kind: Literal["lines"] = "lines"


@dataclass(frozen=True)
class PhaseDiagram:
    """The points of one `statistic`, between 0 and 1, as colours over two axes, with the lines y^power = x."""

    statistic: str
    label: str
    x: str
    x_label: str
    y: str
    y_label: str
    powers: tuple[int, ...]


@dataclass(frozen=True)
class FieldMap:
    """The points of one `statistic` as colours over their columns x and y. Maps on one `scale` share their colours."""

    statistic: str
    label: str
    scale: Literal["field", "spread"]


@dataclass(frozen=True)
class Scatter:
    """The points of one `statistic` against the column `x`, for all experiments together."""

    statistic: str
    y_label: str
    x: str
    x_label: str = ""
    diagonal: str | None = None  # the label for the line y = x
    log_y: bool = True
    kind: Literal["scatter"] = "scatter"


type AnyPanel = Panel | Scatter | PhaseDiagram | FieldMap
