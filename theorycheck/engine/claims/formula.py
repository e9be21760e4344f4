"""What the claims that are written as formulas share."""

from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from theorycheck.engine.cells import Cell, describe
from theorycheck.engine.claims.base import Claim
from theorycheck.engine.claims.evidence import RESIDUE, ROUNDING, Evidence
from theorycheck.engine.claims.expressions import CONSTANTS, SLOPE, Formula, name_of, spelling_among
from theorycheck.engine.claims.figures import with_figure
from theorycheck.engine.claims.premises import FormulaText, Premise
from theorycheck.engine.claims.selection import is_left_out, select
from theorycheck.engine.claims.typesetting import quoted, typeset
from theorycheck.engine.columns import OK, Column, Columns
from theorycheck.engine.config.grid import Grid, selection
from theorycheck.engine.config.section import ConfigError, constructed, under_key
from theorycheck.engine.judges.comparisons import Comparison, around, judge_zero
from theorycheck.engine.judges.outcomes import Judgement, Reason, Sharpness, combine, note
from theorycheck.engine.panels import Panel, Scatter
from theorycheck.errors import InputError, unknown
from theorycheck.stats.estimate import Estimate
from theorycheck.stats.verdict import Side

Texts = Annotated[tuple[Annotated[str, Field(min_length=1)], ...], Field(min_length=1)]
Formulas = Annotated[tuple[FormulaText, ...], Field(min_length=1)]


@dataclass(frozen=True)
class Part:
    """One entry of a claim's first argument, with its formula."""

    number: int
    label: str
    subject: Formula
    formula: Formula
    level: str  # the name of its points, and of those of statistic/formula
    ratio: str


class FormulaClaim(Claim):
    """Any simulator serves whose sample has a `table` of named columns."""

    kind: str
    name: Annotated[str, Field(pattern=r"^[^\W_][\w-]{0,59}$")] | None = None
    title: str = ""
    statement: str = ""  # Markdown, for the report to show in place of the summary
    column: Annotated[str, Field(min_length=1)] | Texts
    formula: FormulaText | Formulas = "0"
    labels: tuple[str, ...] = ()  # one for each entry of `column`
    where: FormulaText | None = None
    breaks: str | None = None
    options: dict[str, int | float | str] = Field(default_factory=dict)  # named constants that an experiment may set
    stored: dict[str, str] = Field(default_factory=dict)  # the columns of its table, by the names that they get there
    algorithm: str | None = None  # that which makes its columns, if any
    side_by_side: bool = False  # its panels come in pairs to be compared, and show one experiment
    premises: tuple[Premise, ...] = ()
    figure: tuple[Panel | Scatter, ...] = ()

    def __init__(self, /, **fields: Any) -> None:
        with under_key("", fields):
            super().__init__(**fields)

    def replace(self, **changes: Any) -> Self:
        """A copy with other values for some arguments."""
        return constructed(
            type(self), {key: value for key, value in (self.model_dump() | changes).items() if key != "kind"}
        )

    @field_validator("premises", mode="before")
    @classmethod
    def _from_tables(cls, given: Any) -> Any:
        listed = given if isinstance(given, list | tuple) else [given]
        return [constructed(Premise, each) if isinstance(each, Mapping) else each for each in listed]

    @field_validator("formula", mode="before")
    @classmethod
    def _has_no_slope(cls, given: Any) -> Any:
        for text in given if isinstance(given, list | tuple) else [given]:
            if isinstance(text, str):
                _refuse_slopes(Formula(text))
        return given

    @model_validator(mode="after")
    def _check_lists(self) -> Self:
        for key, values in {"formula": self.formula, "labels": self.labels}.items():
            if values and isinstance(values, tuple) and len(values) != len(as_tuple(self.column)):
                raise ConfigError(key, "must have one entry for each entry of column")
        if len({each.name for each in self.premises}) < len(self.premises):
            raise ConfigError("premises", "must each have a name of their own")
        return self

    @model_serializer(mode="wrap")
    def _without_empty_keys(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        return {key: value for key, value in dump(self).items() if value}

    # What it says

    @property
    def summary(self) -> str:
        """What its formulas say, in Markdown."""
        return " ".join(self.sentence(column, typeset(formula)) for column, formula in self.pairs)

    @abstractmethod
    def sentence(self, column: str, formula: str) -> str:
        """One part in Markdown, from its formula in TeX."""

    @property
    def extent(self) -> str:
        return f"where {quoted(self.where)}" if self.where else "in every cell"

    @property
    def pairs(self) -> list[tuple[str, str]]:
        columns, formulas = as_tuple(self.column), as_tuple(self.formula)
        return list(zip(columns, formulas * (len(columns) // len(formulas)), strict=True))

    def parts(self, names: Collection[str], columns: Mapping[str, Column]) -> list[Part]:
        """`names` are those of the axes and the columns."""
        definitions = self.definitions(columns)
        parts: list[Part] = []
        for (column, formula), label in zip(self.pairs, self.labels or as_tuple(self.column), strict=True):
            subject = _subject(column, [*names, *definitions]).substituted(definitions)
            points = (
                ("level", "ratio")
                if isinstance(self.column, str) and not self.labels
                else (label, f"{label} / formula")
            )
            parts.append(Part(len(parts), label, subject, Formula(formula).substituted(definitions), *points))
        return parts

    def condition(self, columns: Mapping[str, Column]) -> Formula | None:
        return Formula(self.where).substituted(self.definitions(columns)) if self.where else None

    def other_formulas(self) -> list[Formula]:
        """Those that a kind of claim has beside `formula`."""
        return []

    def functions(self) -> list[Any]:
        """The user's own, as objects or as references."""
        return []

    def names(self, known: Collection[str], columns: Mapping[str, Column]) -> list[str]:
        """Of the axes and measured columns that its conclusion uses."""
        formulas = [each for part in self.parts(known, columns) for each in (part.subject, part.formula)]
        formulas += [each.substituted(self.definitions(columns)) for each in self.other_formulas()]
        formulas += filter(None, [self.condition(columns)])
        return _names_in(formulas, known)

    def mentions(self) -> set[str]:
        """Every name that it may use, before the columns are known."""
        texts = [text for pair in self.pairs for text in pair] + [self.where or "1"]
        names = {name for each in self.other_formulas() for name in each.names}
        for text in [*texts, *(text for each in self.premises for text in each.texts)]:
            with suppress(InputError):  # a column's name need not be a formula
                names |= set(Formula(text).names)
        return names | set(as_tuple(self.column)) | set(self.stored.values())

    def option_values(self) -> dict[str, Any]:
        return self.options

    def with_options(self, options: Mapping[str, Any]) -> Self:
        for name, value in options.items():
            if name not in self.options:
                raise ConfigError(name, "unknown key")
            if isinstance(value, bool) or not isinstance(
                value, str if isinstance(self.options[name], str) else int | float
            ):
                raise ConfigError(name, f"must be of the same kind as its default, {self.options[name]!r}")
        return self.model_copy(update={"options": self.options | dict(options)})

    def stated_premises(self) -> Sequence[Premise]:
        return self.premises

    def least_values(self, grid: Grid) -> Mapping[str, int]:
        return {}

    def panels(self) -> tuple[Panel | Scatter, ...]:
        return self.figure

    def check_grid(self, grid: Grid, measured_axes: Collection[str]) -> None:
        for premise in self.premises:
            premise.check_axes([*grid.axes, *measured_axes])
        if (condition := self.condition({})) is None:
            return
        with under_key("where"):
            _refuse_slopes(condition)
            terms = [each.text for each in condition.conjuncts() if set(each.names) <= {*grid.axes, *CONSTANTS}]
            if terms and not condition.statistics:
                text = terms[0] if len(terms) == 1 else " and ".join(f"({each})" for each in terms)
                selection(text, pd.DataFrame(grid.cells), len(grid.cells))

    # Measuring

    def needed(self, known: Collection[str], columns: Mapping[str, Column], conditions: Collection[str]) -> list[str]:
        """The names that a sample must supply. Every block stores its `conditions` in any case."""
        if self.stored:
            renamed = list(self.stored.values())
            return [*renamed, *(name for name in self.names(known, columns) if name not in {*renamed, *conditions})]
        premises = [
            Formula(text).substituted(self.definitions(columns)) for each in self.premises for text in each.texts
        ]
        of_premises = [name for name in _names_in(premises, known) if name not in conditions]
        return list(dict.fromkeys([*self.names(known, columns), *of_premises]))

    def measure(self, sample: Any) -> Columns:
        """All that the sample offers is stored. A replicate fails only in the claims whose own columns it lacks."""
        known = [*sample.axis_names, *sample.column_names]
        if is_left_out(self.condition(sample.columns), sample.cell) and not self._can_read(known, sample):
            return dict(sample.table([], self.options))
        try:
            self._check_names(known, sample)
        except InputError as error:
            raise ConfigError("claims", f"at {describe(sample.cell)}, {error}") from None
        needed = [
            name for name in self.needed(known, sample.columns, sample.condition_names) if name not in sample.axis_names
        ]
        table = dict(sample.table(needed, self.options))
        for name in [
            name for name in needed if name in table and not is_left_out(self.condition(sample.columns), sample.cell)
        ]:
            lacking = np.isnan(table[name]) & (np.asarray(table["status"]) == OK)
            table["status"] = np.where(lacking, f"{quoted(name)} is not a number", table["status"])
        further = {name: name for name in needed if name not in self.stored.values()}
        for name in further.keys() & self.stored.keys():
            raise ConfigError("claims", f"stored gives the name {name} to another column; delete that entry")
        renamed = {"replicate": "replicate", "status": "status"} | self.stored | further
        return {name: table[own] for name, own in renamed.items() if own in table} if self.stored else table

    def _can_read(self, known: list[str], sample: Any) -> bool:
        with suppress(InputError):
            self._check_names(known, sample)
            return True
        return False

    def _check_names(self, known: list[str], sample: Any) -> None:
        for name in self.needed(known, sample.columns, sample.condition_names):
            if name not in known:
                raise InputError(unknown("column", name, known))
        for part in self.parts(known, sample.columns):
            self.check_part(part)
            if set(part.subject.names) <= {*sample.axis_names, *CONSTANTS}:
                raise InputError(f"{part.subject.text!r} names no measured column")
            for formula in (part.subject, part.formula):
                _refuse_slopes(formula)
                loose = [name for name in formula.free_names if name in sample.column_names]
                if formula.statistics and loose:
                    raise InputError(f"in {formula.text!r}, {loose[0]} must be inside a statistic, as the rest is")

    def check_part(self, part: Part) -> None:
        """Raise InputError if this kind of claim cannot say such a thing."""

    # Judging

    def scope(self, evidence: Evidence) -> Evidence:
        def under_own_names(cell: Cell) -> Cell:
            own = {column: cell.rows.get(name, np.nan) for name, column in self.stored.items()}
            return replace(cell, rows=cell.rows.assign(**own))

        if self.stored:
            evidence = replace(evidence, cells=[under_own_names(cell) for cell in evidence.cells])
        return select(evidence, self.condition(evidence.columns))

    def can_draw(self, cell: Cell, evidence: Evidence) -> bool:
        names = [name for name in self.names(evidence.names, evidence.columns) if name in cell.rows]
        return bool(cell.rows[names].notna().all(axis=None))

    def assess(self, evidence: Evidence) -> Judgement:
        parts = self.parts(evidence.names, evidence.columns)
        judgement = self.join(
            [self._vanishing(part, evidence) or self.judge_part(part, evidence) for part in parts], parts
        )
        random = [len(cell.rows) for cell in evidence.cells if not cell.is_exact]
        if random and any(map(self.rests_on_a_mean, parts)) and judgement.sharpness is not Sharpness.EXACT:
            # Such an event is missed one time in twenty.
            judgement = replace(
                judgement, notes=(*judgement.notes, note(Reason.UNSEEN_EVENTS, count=max(1, min(random) // 3)))
            )
        own = [name for part in parts for name in (part.level, part.ratio)]
        return with_figure(judgement, self.figure, own, evidence, self.definitions(evidence.columns))

    @abstractmethod
    def judge_part(self, part: Part, evidence: Evidence) -> Judgement: ...

    def join(self, judgements: list[Judgement], parts: list[Part]) -> Judgement:
        return combine(*judgements)

    def rests_on_a_mean(self, part: Part) -> bool:
        names = [name_of(call.func) for call in part.subject.statistics.values()] or [
            getattr(self, "statistic", "mean")
        ]
        return bool({"mean", "rms", "var", "sd"} & set(names))

    def allows_zero(self, part: Part, evidence: Evidence) -> bool:
        """Whether a statistic that is 0 in every cell meets the claim."""
        return False

    def _vanishing(self, part: Part, evidence: Evidence) -> Judgement | None:
        """Where the theory makes the statistic 0, or 0/0, all that can be checked is that it is numerical error."""
        if not (names := evidence.vanishing(part.subject)):
            return None
        zeros, subject = dict.fromkeys(names, 0.0), part.subject.summarised("mean")
        values = [evidence.value(subject, cell, **zeros) for cell in evidence.cells]
        if not (np.isnan(values).all() or (not np.nan_to_num(values).any() and self.allows_zero(part, evidence))):
            return None
        return judge_zero(
            (cell.axes, np.abs(cell.values[name]).mean(), floor)
            for cell in evidence.cells
            for name, floor in evidence.floors(part.subject, cell).items()
            if name in names
        )


def compared(
    subject: Formula, formula: Formula, evidence: Evidence, cell: Cell, tolerance: float, side: Side
) -> Comparison:
    """One statistic against another. Its error allows for their being taken on the same replicates."""
    bound = evidence.estimate(formula, cell)
    target = bound.value
    if not formula.statistics:
        estimate = evidence.estimate(subject, cell)
    elif target > bound.stderr and not (tolerance or evidence.has_both_signs(formula, cell)):
        # A ratio is steadier where a few replicates carry the bound.
        estimate = evidence.estimate(subject / formula, cell).scaled(target)
    else:
        estimate = evidence.estimate(subject - formula, cell).shifted(target)
    floor = evidence.numerical_error(subject, cell) + rounding_of(target)
    if not (target or cell.failed) and 0 < abs(estimate.value) + estimate.stderr <= RESIDUE:
        estimate = Estimate(estimate.value, estimate.stderr)  # a residue has no tail to speak of
    return Comparison(estimate, around(target, tolerance + float(floor), side), cell.axes)


def rounding_of(bounds: Any) -> Any:
    """By how much a value may miss these and still equal them. A bound of 0 gives no scale to go by."""
    return np.where(bounds == 0, RESIDUE, ROUNDING * np.nan_to_num(np.abs(bounds), posinf=0))


def contains_zero(formula: Formula, evidence: Evidence, tolerance: float, side: Side) -> bool:
    """Whether 0 is within `tolerance` of the formula, on the side that counts, in every cell."""
    ranges = (
        around(evidence.value(evidence.summary(formula, "mean"), cell), tolerance, side) for cell in evidence.cells
    )
    return all(low <= 0 <= high for low, high in ranges)


def as_tuple(given: str | tuple[str, ...]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else given


def _subject(text: str, known: list[str]) -> Formula:
    """Where it is neither a column nor a formula in known names, the fault is most likely in a column's name."""
    try:
        return Formula.naming(text, known)
    except InputError as error:
        raise InputError(str(error) if "(" in text else unknown("column", text, known)) from None


def _names_in(formulas: Sequence[Formula], known: Collection[str]) -> list[str]:
    used = (spelling_among(name, known) or name for formula in formulas for name in formula.names)
    return [name for name in dict.fromkeys(used) if name in known or name not in CONSTANTS]


def _refuse_slopes(formula: Formula) -> None:
    if any(name_of(call.func) == SLOPE for call in formula.statistics.values()):
        raise InputError(f"in {formula.text!r}, slope has a meaning only in a premise")
