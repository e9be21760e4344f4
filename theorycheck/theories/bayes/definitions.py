"""The premises, the claims and the sets of claims in claims.toml."""

import tomllib
from pathlib import Path

from theorycheck.engine.claims.premises import Premise
from theorycheck.engine.config.claims import claim_from

_CONTENT = tomllib.loads(Path(__file__).with_name("claims.toml").read_text(encoding="utf-8"))

PREMISES = {key: Premise(**table) for key, table in _CONTENT["premises"].items()}
CONDITIONS = tuple(PREMISES[key] for key in ("E", "ED0", "L", "L0", "L0-in-D"))  # those that the theorems name
SETS: dict[str, list[str]] = _CONTENT["sets"]


def premises_of(*keys: str) -> tuple[Premise, ...]:
    """Each key is that of a premise or of a group of them. Any claim on a model needs p_G to count something."""
    expanded = (each for key in keys for each in _CONTENT["premise-groups"].get(key, [key]))
    return tuple(PREMISES[key] for key in (*expanded, "definite"))


FORMULAS = {
    name: claim_from(table | {"name": name, "premises": premises_of(*table["premises"])})
    for name, table in _CONTENT["claims"].items()
}
