"""Experiments from files, and shipped claims, with the shipped theories at hand."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from theorycheck.engine.claims.bound import Bound
from theorycheck.engine.claims.law import Law
from theorycheck.engine.claims.limit import Limit
from theorycheck.engine.claims.rate import Rate
from theorycheck.engine.config.claims import Catalogue
from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.config.files import read_extended
from theorycheck.engine.config.user_code import reference_to
from theorycheck.errors import InputError, unknown
from theorycheck.reporting.chapters import Chapters
from theorycheck.theories.shipped import shipped_files


def load_experiment(name_or_path: str | Path) -> Experiment:
    """Read an experiment, and check its keys.

    Parameters
    ----------
    name_or_path
        The name of a shipped experiment, or the path of a TOML file.

    Returns
    -------
    Experiment
        To `run`, or to change by `replace`.

    Examples
    --------
    >>> tc.load_experiment("logistic").model.family
    'binomial'
    """
    path, is_shipped = _find(name_or_path, Path()), name_or_path in shipped_files()
    content, folder = read_extended(path, _find)
    return parse_experiment(content, path.name if is_shipped else str(path), folder)


def _find(name_or_path: str | Path, folder: Path) -> Path:
    shipped, path = shipped_files(), folder / name_or_path
    if name_or_path in shipped:
        return shipped[str(name_or_path)]
    if path.suffix != ".toml" and not path.is_file():
        raise InputError(unknown("experiment", str(name_or_path), list(shipped)))
    return path


def parse_experiment(content: Mapping[str, Any], source: str, folder: Path) -> Experiment:
    origin, has_model = {"source": source, "folder": folder, "judged": True}, bool({"model", "prior"} & content.keys())
    if "simulate" in content and not has_model:
        return Experiment.parse(content, **origin, shipped=Catalogue())
    # Imported late: a user's own theorem needs no model.
    from theorycheck.theories.bayes.definitions import FORMULAS, SETS
    from theorycheck.theories.bayes.experiment import BayesExperiment
    from theorycheck.theories.catalogue import CATALOGUE

    if "simulate" in content:
        raise InputError(f"{source}: simulate: has no meaning beside a model")
    listed = content["claims"] if isinstance(content.get("claims"), list) else []
    needs_model = has_model or any(each in [*FORMULAS, *SETS] for each in listed)
    return (BayesExperiment if needs_model else Experiment).parse(content, **origin, shipped=CATALOGUE)


def load_claim(name: str) -> Rate | Bound | Limit | Law:
    """Get a shipped claim that is a formula.

    Parameters
    ----------
    name
        Its id.

    Returns
    -------
    Rate, Bound, Limit or Law
        To put among the claims of an experiment with a model, as it is or changed by `replace`.

    Examples
    --------
    >>> claim = tc.load_claim("gaussian-all-sets")
    >>> claim.column, claim.formula, claim.side, claim.where
    ('tv', 'sqrt(p_G**3 / n)', 'upper', 'p_G**3 <= n')
    >>> sharper = claim.replace(formula="p_G / sqrt(n)", name="sharper")
    """
    from theorycheck.theories.catalogue import CLAIMS

    if name not in CLAIMS:
        raise InputError(unknown("claim", str(name), list(CLAIMS)))
    if not isinstance(claim := CLAIMS[name], Rate | Bound | Limit | Law):
        raise InputError(f"the claim {name!r} is no formula, but the class {reference_to(claim)}; name it by its id")
    return claim


def claim_text(name: str) -> str:
    """A shipped claim as an entry for an experiment file, to paste and edit.

    Parameters
    ----------
    name
        As for `load_claim`.

    Returns
    -------
    str
        Its TOML.

    Examples
    --------
    >>> tc.claim_text("fisher").splitlines()[:2]
    ['[claims.fisher]', 'kind = "rate"']
    """
    claim = load_claim(name)
    table: dict[str, Any] = {"kind": claim.kind} | claim.model_dump(
        mode="json", exclude={"name"}, exclude_defaults=True
    )
    for entry, panel in zip(table.get("figure", ()), claim.figure, strict=True):
        entry["kind"] = panel.kind  # a default of its class, but what tells the classes apart
    return tomli_w.dumps({"claims": {name: table}}, multiline_strings=True)


def chapters_for(experiments: Iterable[Experiment]) -> Chapters:
    """What their theory adds to the report."""
    if not any(each.simulator.key == "model" for each in experiments):
        return Chapters()
    from theorycheck.theories.bayes.report.chapters import BayesChapters

    return BayesChapters()
