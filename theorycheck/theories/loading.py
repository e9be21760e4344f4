"""Experiments from files, with the shipped theories at hand."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from theorycheck.engine.config.experiment import Experiment
from theorycheck.engine.config.files import read
from theorycheck.errors import InputError, unknown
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
    shipped, path = shipped_files(), Path(name_or_path)
    if name_or_path in shipped:
        path = shipped[str(name_or_path)]
        return parse_experiment(read(path), path.name, path.parent)
    if path.suffix != ".toml" and not path.is_file():
        raise InputError(unknown("experiment", str(name_or_path), list(shipped)))
    return parse_experiment(read(path), str(path), path.resolve().parent)


def parse_experiment(content: Mapping[str, Any], source: str, folder: Path) -> Experiment:
    origin = {"source": source, "folder": folder, "judged": True}
    if "simulate" in content and not {"model", "prior"} & content.keys():
        return Experiment.parse(content, **origin, shipped_claims={})
    # Imported late: a user's own theorem needs no model.
    from theorycheck.theories.bayes.experiment import BayesExperiment
    from theorycheck.theories.catalogue import CLAIMS

    if "simulate" in content:
        raise InputError(f"{source}: simulate: has no meaning beside a model")
    kind = BayesExperiment if {"model", "prior"} & content.keys() else Experiment
    return kind.parse(content, **origin, shipped_claims=CLAIMS)
