"""An experiment: a simulator, a grid, and the claims to check on it."""

import re
from collections.abc import Mapping
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import BeforeValidator, Field, field_validator, model_validator

from theorycheck.engine.claim import NamedClaim
from theorycheck.engine.config import plugins
from theorycheck.engine.config.grid import Grid, plain
from theorycheck.engine.config.section import ConfigError, Section, blaming
from theorycheck.engine.config.user_claims import user_claim
from theorycheck.engine.simulator import Simulator
from theorycheck.errors import InputError, unknown
from theorycheck.stats.verdict import Verdict

ProfileName: TypeAlias = Literal["quick", "full"]
GridTable: TypeAlias = Annotated[dict[str, Any], BeforeValidator(plain)]
LEAST_BLOCKS = 8  # errors come from the spread between blocks


class Profile(Section):
    replicates: int = Field(ge=LEAST_BLOCKS)
    draws: int = Field(1000, ge=200)
    grid: GridTable | None = None  # in place of the experiment's


class Experiment(Section):
    name: str
    description: str = ""
    claims: tuple[str, ...] = Field(min_length=1)
    user_claims: dict[str, str] | None = None  # the "module:Class" of each claim that is not shipped, by its id
    expect: dict[str, Verdict] = Field(default_factory=dict)
    breaks: str | None = None  # the premise that a control breaks
    block_size: int = Field(32, ge=1)
    grid: GridTable
    profiles: dict[ProfileName, Profile] = Field(min_length=1)
    options: dict[str, dict[str, Any]] = Field(default_factory=dict)

    source: str = Field("", exclude=True, repr=False)  # the file, for error messages
    folder: Path = Field(exclude=True, repr=False)  # the file's, where a user's modules are looked for first
    shipped_claims: dict[str, type[NamedClaim]] = Field(default_factory=dict, exclude=True, repr=False)

    @classmethod
    def parse(cls, content: Mapping[str, Any], **origin: Any) -> Self:
        """Raises InputError for the first fault in `content`. `origin` has the fields that no file may set."""
        try:
            with blaming("", content):
                for key in origin.keys() & content.keys():
                    raise ConfigError(key, "unknown key")
                return cls.model_validate({**content, **origin})
        except ConfigError as error:
            raise InputError(f"{origin['source']}: {error}") from None

    def replace(self, **changes: Any) -> Self:
        """A changed copy, which expects no verdict.

        Takes the file's top-level keys, and by their own names those of its grid, model and profiles.
        """
        content = self.model_dump(exclude={"expect", "breaks"}, exclude_none=True)
        for key, value in changes.items():
            for table in self._tables_with(key, content):
                table[key] = value
        if "grid" in changes:
            for profile in content["profiles"].values():
                profile.pop("grid", None)
        if "claims" in changes and "options" not in changes:
            content["options"] = {claim: given for claim, given in self.options.items() if claim in changes["claims"]}
        return self.parse(content, source=self.source, folder=self.folder, shipped_claims=self.shipped_claims)

    def _tables_with(self, key: str, content: dict[str, Any]) -> list[dict[str, Any]]:
        """Where `replace` puts this key."""
        profiles = list(content["profiles"].values())
        if self._is_axis(key):
            return [content["grid"], *(each["grid"] for each in profiles if "grid" in each)]
        return profiles if key in {"replicates", "draws"} else [content]

    def _is_axis(self, key: str) -> bool:
        return key in self.grid

    @property
    def simulator(self) -> Simulator:
        return Simulator(self)

    @property
    def slug(self) -> str:
        """The name, as far as any file system can hold it."""
        return re.sub(r"[^\w-]+", "-", self.name)[:60].strip("-")

    def grid_of(self, profile: ProfileName) -> Grid:
        return self._grids[profile]

    @cached_property
    def _grids(self) -> dict[ProfileName, Grid]:
        with blaming("grid"):
            common = self._make_grid(self.grid)
            return {name: self._make_grid(each.grid) if each.grid else common for name, each in self.profiles.items()}

    def _make_grid(self, table: dict[str, Any]) -> Grid:
        return Grid(table)

    def claim(self, claim_id: str) -> NamedClaim:
        return self.statement(claim_id).model_validate(self.options.get(claim_id, {}))

    def statement(self, claim_id: str) -> type[NamedClaim]:
        reference = (self.user_claims or {}).get(claim_id)
        return user_claim(reference, self.folder, self.shipped_claims) if reference else self.shipped_claims[claim_id]

    def references(self) -> list[str]:
        """To the user's own code."""
        return list((self.user_claims or {}).values())

    def user_files(self) -> list[Path]:
        return sorted({path for each in self.references() for path in plugins.source_files(each, self.folder)})

    def missing_extra(self) -> str | None:
        """What to install, if the experiment cannot run without it."""
        extra = self.simulator.extra()
        if extra is None or find_spec(extra[1]):
            return None
        return f"It needs the extra {extra[0]!r}; in theorycheck's folder: pip install '.[{extra[0]}]'"

    def block_sizes(self, profile: ProfileName) -> list[int]:
        """How the replicates of a cell are split. Each block has its own seeds."""
        replicates, size = self.profiles[profile].replicates, self.size_of_a_block(profile)
        return [min(size, replicates - first) for first in range(0, replicates, size)]

    def size_of_a_block(self, profile: ProfileName) -> int:
        largest = self.profiles[profile].replicates // LEAST_BLOCKS
        # A lowered size is a power of two, so that most additions of replicates keep it, and reuse its blocks.
        return self.block_size if self.block_size <= largest else 1 << largest.bit_length() - 1

    @model_validator(mode="before")
    @classmethod
    def _spell_out_claims(cls, content: dict[str, Any]) -> dict[str, Any]:
        """A user's claims go by their ids from here on, and a single expected verdict applies to every claim."""
        if not isinstance(content.get("claims"), list | tuple):
            return content
        claims, references = list(content["claims"]), dict(content.get("user_claims") or {})
        for place, claim in enumerate(claims):
            if isinstance(claim, str) and plugins.is_reference(reference := references.get(claim, claim)):
                with blaming("claims"):
                    claims[place] = user_claim(reference, content["folder"], content["shipped_claims"]).id
                references[claims[place]] = reference
        used = {claim: reference for claim, reference in references.items() if claim in claims}
        content = {**content, "claims": claims, "user_claims": used or None}
        if isinstance(content.get("expect"), str):
            content["expect"] = {str(claim): content["expect"] for claim in claims}
        return content

    @field_validator("name")
    @classmethod
    def _is_a_plain_name(cls, name: str) -> str:
        # A spreadsheet would run a name such as =1+1 in a figure's table.
        if not (name[:1].isalnum() and name.isprintable()):
            raise ValueError(f"{name!r} must be one line that starts with a letter or digit; it defaults to the file's")
        return name

    @model_validator(mode="after")
    def _check_claims(self) -> Self:
        for name in self.claims:
            if name not in self.shipped_claims and name not in (self.user_claims or {}):
                raise ConfigError("claims", unknown("claim", name, list(self.shipped_claims)))
            if self.claims.count(name) > 1:
                raise ConfigError("claims", f"lists {name!r} twice")
            with blaming(f"options.{name}", self.options.get(name)):
                claim = self.claim(name)
            if (given := self.simulator.key) not in claim.simulators:
                fault = "has no meaning" if given else "is required"
                raise ConfigError(given or claim.simulators[0] or "", f"{fault} for the claim {name!r}")
            for grid in self._grids.values():
                for axis, least in claim.needs.items():
                    if len(grid.values(axis)) < least:
                        raise ConfigError(f"grid.{axis}", f"needs {least} or more values for the claim {name!r}")
        for table in ("expect", "options"):
            for name in getattr(self, table):
                if name not in self.claims:
                    raise ConfigError(f"{table}.{name}", "is not among this experiment's claims")
        return self
