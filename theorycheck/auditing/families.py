"""The families and links that a table may be given."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Self

from theorycheck.errors import InputError, unknown

NEGATIVE_BINOMIAL, COX = "negative-binomial", "cox"
# The first link of each family is its default.
FAMILY_LINKS = {
    "gaussian": ["identity", "log", "inverse"],
    "binomial": ["logit", "probit", "cloglog", "loglog", "cauchit", "log", "logc", "identity"],
    "poisson": ["log", "identity", "sqrt"],
    "gamma": ["inverse", "log", "identity"],
    "probit": ["probit"],
    NEGATIVE_BINOMIAL: ["log"],
    COX: ["log"],
}
# statsmodels' names for them
LINKS = {
    "identity": "Identity",
    "log": "Log",
    "inverse": "InversePower",
    "sqrt": "Sqrt",
    "logit": "Logit",
    "probit": "Probit",
    "cloglog": "CLogLog",
    "loglog": "LogLog",
    "cauchit": "Cauchy",
    "logc": "LogC",
}
TIES = ["efron", "breslow"]
NEEDED_FAMILIES = {
    "trials": ["binomial", "probit"],
    "exposure": ["poisson", NEGATIVE_BINOMIAL],
    "dispersion": ["gaussian", "gamma"],
    "ties": [COX],
}


@dataclass(frozen=True)
class Specification:
    """`group` names the column of a random intercept."""

    family: str
    link: str
    ties: str
    group: str | None = None

    @classmethod
    def of(cls, family: str, link: str | None, ties: str | None, options: Collection[str]) -> Self:
        """`options` name the others that were given."""
        if family not in FAMILY_LINKS:
            raise InputError(unknown("family", family, list(FAMILY_LINKS)))
        link = link or FAMILY_LINKS[family][0]
        if link not in FAMILY_LINKS[family]:
            raise InputError(f"the {family} family has no link {link!r}; choose from {', '.join(FAMILY_LINKS[family])}")
        if ties not in {*TIES, None}:
            raise InputError(unknown("rule for ties", str(ties), TIES))
        for option, needed in NEEDED_FAMILIES.items():
            if (option in options or (option == "ties" and ties)) and family not in needed:
                raise InputError(f"{option} needs the {' or '.join(needed)} family")
        if "exposure" in options and link != "log":
            raise InputError("exposure needs the log link")
        return cls("probit" if link == "probit" else family, link, ties or TIES[0])

    @property
    def base_family(self) -> str:
        """The built-in family whose responses are of the same kind."""
        return {NEGATIVE_BINOMIAL: "poisson", COX: "binomial"}.get(self.family, self.family)

    @property
    def is_built_in(self) -> bool:
        return self.family == self.base_family and self.link == FAMILY_LINKS[self.family][0] and not self.group

    def with_group(self, group: str) -> Self:
        if not (self.is_built_in and self.family in {"binomial", "poisson"}):
            raise InputError(
                "a random intercept needs the binomial or the poisson family, with its default link; write any other "
                "mixed model in NumPyro, for tc.from_numpyro"
            )
        return type(self)(self.family, self.link, self.ties, group)
