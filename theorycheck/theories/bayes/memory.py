"""The memory that a block of a model takes. The multiples are measured peaks, rounded."""

from collections.abc import Iterable, Iterator
from math import log, prod

import numpy as np

from theorycheck.engine.claims.base import Claim
from theorycheck.engine.claims.formula import FormulaClaim
from theorycheck.engine.simulator import Need, Workload
from theorycheck.errors import InputError
from theorycheck.inference.fit.low_rank import is_surely_low_rank
from theorycheck.inference.fit.subspace import CHEAP_RANK
from theorycheck.models.glm.model import FAMILIES
from theorycheck.theories.bayes.columns.table import COLUMNS, SampleWithColumns, measurements_for
from theorycheck.theories.bayes.sections.design import SectionWithDesign
from theorycheck.theories.bayes.sections.model import ModelSection
from theorycheck.theories.bayes.sections.settings import Settings

FLOAT = 8  # bytes


def avoids_square_matrices(claims: Iterable[Claim], settings: Settings, n: int, p: int) -> bool:
    """Whether it is known, before the model is built, that this cell forms no p × p matrix."""
    model = settings.model
    return (
        isinstance(model, SectionWithDesign)
        and model.family in {*FAMILIES, "pareto"}
        and settings.prior.kind in {"ridge", "smoothness"}
        and settings.estimator == "newton"
        and is_surely_low_rank(model.row_count(n, p), p)
        and not any(map(needs_square_matrices, claims))
    )


def needs_square_matrices(claim: Claim) -> bool:
    if not isinstance(claim, FormulaClaim):
        return getattr(claim, "square_matrices", True)
    try:
        names = claim.needed(SampleWithColumns.column_names, COLUMNS, ())
    except InputError:
        return False  # the run names the fault
    return any(each.square_matrices for each in measurements_for(names))


def block_needs(common: Settings, workload: Workload, free: int) -> list[Need]:
    """Of one worker, in the cell that needs most."""
    sizes: dict[str, tuple[ModelSection, set[tuple[int, int]]]] = {}
    dense = set()
    for cell in workload.grid.cells:
        settings, size = common.at(cell), (int(cell["n"]), int(cell["p"]))
        sizes.setdefault(repr(settings.model), (settings.model, set()))[1].add(size)
        if not avoids_square_matrices(workload.claims.values(), settings, *size):
            dense.add(size)
    replicates, draws = workload.block_size, workload.draws

    def in_cell(model: ModelSection, n: int, p: int, rows: int, entries: int) -> list[Need]:
        # Outside the GLM families each data set has its own information matrix, and weighted copies of the design.
        own_copies = 0 if model.family in FAMILIES else 2 * (entries + p * p + 6 * rows)
        at = f"at n = {n:,}, p = {p:,}"
        # The rank is not known yet, so it is taken to be that of the design.
        low_rank = (n, p) not in dense
        matrices = Need(FLOAT * 12 * p * p, f"the p × p matrices {at} (grid.p)")
        if low_rank:
            rank = max(rows, CHEAP_RANK)
            matrices = Need(FLOAT * rank * (3 * p + 12 * rank), f"the informed subspace {at} (model.rows)")
        each_set, each_draw = (3 * rows + 16 * p, 12) if low_rank else (3 * rows + own_copies, 12 + 3 * p)
        return [
            Need(FLOAT * (4 * entries + 24 * rows), f"a model of {rows:,} rows {at} (model.rows)"),
            matrices,
            Need(FLOAT * replicates * each_set, f"a block of {replicates:,} data sets {at} (block_size)"),
            Need(FLOAT * draws * each_draw, f"{draws:,} draws {at} (profiles.{workload.profile}.draws)"),
        ]

    return max(
        (in_cell(model, *each) for model, cells in sizes.values() for each in _shapes(model, cells, free)),
        key=lambda needs: sum(each.size for each in needs),
    )


def _shapes(section: ModelSection, cells: set[tuple[int, int]], free: int) -> Iterator[tuple[int, int, int, int]]:
    """n, p and `_shape`, from the smallest cell up. A model that may have to be built is not, once it would not fit."""
    size, entries, growth = 1, 0, 0.0
    for n, p in sorted(cells, key=prod):
        if FLOAT * (foreseen := int(entries * (n * p / size) ** growth)) > free:
            yield n, p, 0, foreseen
            return
        rows, found = _shape(section, n, p)
        if entries and found and n * p > size and not isinstance(section, SectionWithDesign):
            growth = min(1.0, log(found / entries) / log(n * p / size))
        size, entries = n * p, found
        yield n, p, rows, entries


def _shape(section: ModelSection, n: int, p: int) -> tuple[int, int]:
    """The numbers in one data set, and those in the model's own arrays."""
    if isinstance(section, SectionWithDesign):
        rows = 0 if section.data_set else section.row_count(n, p)  # the real designs are small
        return rows, rows * p
    try:
        model, truth = section.build(n, p, rng := np.random.default_rng(0))
        entries = sum(each.size for each in vars(model).values() if isinstance(each, np.ndarray))
        return model.simulate(truth, 1, rng=rng).size, entries
    except MemoryError:
        return n, n * p
    except Exception:
        return 0, 0  # the checks that follow name the fault, or the run records it
