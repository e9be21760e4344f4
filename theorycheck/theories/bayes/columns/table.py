"""Every name that a formula on a model may use, and a block's table of those that one claim needs."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar

import numpy as np

from theorycheck.engine.columns import OK, Column, Columns, MeasuredAxis
from theorycheck.inference.conditions import Conditions
from theorycheck.theories.bayes.columns import estimate, posterior
from theorycheck.theories.bayes.columns.measurement import Measurement, Options
from theorycheck.theories.bayes.sample import Sample

DIMENSION_LEEWAY = 4  # the range of p_G is always short, so its exponent gets a margin of 0.2
MEASURED_AXES = {
    "p_G": MeasuredAxis(
        condition="effective_dimension",
        stands_for=("p", "prior.precision", "prior.smoothness"),
        leeway=DIMENSION_LEEWAY,
    )
}
MEASURED_BY = {
    name + ending: each
    for each in (*estimate.MEASUREMENTS, *posterior.MEASUREMENTS)
    for name, column in each.columns.items()
    for ending in ["", *["_stderr"] * bool(column.error_freedom)]
}
CONDITION_NAMES = tuple(each.name for each in fields(Conditions))
OF_THE_ESTIMATOR = ("mode_error", "precision_error")  # conditions that are known only once the fits are made
COLUMNS = {name: column for each in MEASURED_BY.values() for name, column in each.columns.items()} | {
    "n": Column(label="sample size $n$"),
    "p": Column(label="dimension $p$"),
    "p_G": Column(label="effective dimension $p_G$"),
    # δ_m = ω_m r0², where ω_m grows as r^(m-2). The least r0 and the lower ω_m make these two smallest.
    "delta3": Column(definition="omega3_low_d * least_radius**3 / radius", label=r"$\delta_3(r_0)$"),
    "diamond": Column(
        definition="4 * delta3**2 + 4 * omega4_low_d * least_radius**4 / radius**2", label=r"$4\delta_3^2 + 4\delta_4$"
    ),
    # The proven bound on τ within radius 1.5‖ξ‖.
    "tau_at_score": Column(definition="curvature_rate * exp(min(1.5 * curvature_rate * score_length, 100))"),
}


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleWithColumns(Sample):
    """What a claim that is a formula sees."""

    _measured: dict[tuple[object, ...], Columns] = field(default_factory=dict, init=False)

    columns: ClassVar[Mapping[str, Column]] = COLUMNS
    condition_names: ClassVar[tuple[str, ...]] = (*CONDITION_NAMES, *OF_THE_ESTIMATOR)
    column_names: ClassVar[tuple[str, ...]] = (*MEASURED_BY, *condition_names)

    @property
    def axis_names(self) -> list[str]:
        return [*self.cell, *MEASURED_AXES]

    def table(self, needed: list[str], options: Mapping[str, Any]) -> Columns:
        """Only the columns that are needed, and only the replicates that have them all."""
        measurements, checked = measurements_for(needed), Options.model_validate(options)
        tables = sorted((self._measure(each, checked) for each in measurements), key=_length) or [self.rows()]
        count = self.count if any(each.fills_the_block for each in measurements) else _length(tables[0])

        def fitted(values: Any) -> Any:
            return np.broadcast_to(values, count) if np.size(values) == 1 else np.asarray(values)[:count]

        status = fitted(OK)
        for each in tables:
            status = np.where(status == OK, fitted(each["status"]), status)
        found = vars(self.conditions) | {name: values for each in tables for name, values in each.items()}
        wanted = [name + ending for name in needed for ending in ("", "_stderr")]
        return {"replicate": range(count), "status": status} | {
            name: fitted(found[name]) for name in wanted if name in found
        }

    def _measure(self, measurement: Measurement, options: Options) -> Columns:
        key = (measurement, *(getattr(options, name) for name in measurement.options))
        if key not in self._measured:
            self._measured[key] = measurement.measure(self, options)
        return self._measured[key]


def measurements_for(names: Iterable[str]) -> list[Measurement]:
    return list(dict.fromkeys(MEASURED_BY[name] for name in names if name in MEASURED_BY))


def _length(table: Columns) -> int:
    return np.size(table["replicate"])
