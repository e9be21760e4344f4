"""An experiment: a model, a prior, a grid, and the claims to check on it."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

from pydantic import Field, SerializeAsAny, ValidationError, ValidationInfo, field_validator, model_validator

from theorycheck.claims.base import Claim, ModelFreeClaim
from theorycheck.claims.catalogue import CLAIMS
from theorycheck.errors import InputError, unknown
from theorycheck.stats.verdict import Verdict
from theorycheck.study import files, plugins
from theorycheck.study.grid import Grid, Profile
from theorycheck.study.section import Mistake, Section
from theorycheck.study.sections.catalogue import MODEL_KEYS, model_section
from theorycheck.study.sections.model import ModelSection
from theorycheck.study.sections.prior import PriorSection
from theorycheck.study.user_claims import user_claim

ProfileName: TypeAlias = Literal["quick", "full"]
LEAST_BLOCKS = 8  # errors come from the spread between blocks


class Experiment(Section):
    name: str
    source: str = Field("", exclude=True, repr=False)  # the file, for error messages
    folder: Path = Field(exclude=True, repr=False)  # the file's, where a user's modules are looked for first
    description: str = ""
    claims: tuple[str, ...] = Field(min_length=1)
    user_claims: dict[str, str] | None = None  # the "module:Class" of each claim that is not shipped, by its id
    expect: dict[str, Verdict] = Field(default_factory=dict)
    breaks: str | None = None  # the premise that a control breaks
    estimator: Literal["newton", "optimizer"] = "newton"
    x: float = Field(3.0, gt=0)
    block_size: int = Field(32, ge=1)
    model: SerializeAsAny[ModelSection] | None = None
    prior: PriorSection | None = None
    grid: Grid
    profiles: dict[ProfileName, Profile] = Field(min_length=1)
    options: dict[str, dict[str, Any]] = Field(default_factory=dict)

    @classmethod
    def parse(cls, content: Mapping[str, Any], source: str, folder: Path | None = None) -> Self:
        """Raises InputError, with `source` and the key at fault, for the first mistake in `content`."""
        place = {"source": source, "folder": folder or Path(source).resolve().parent}
        for key in place.keys() & content.keys():
            raise InputError(f"{source}: {key}: unknown key")
        try:
            return cls.model_validate({**content, **place})
        except ValidationError as error:
            mistake = _first_mistake(error, content)
            raise InputError(f"{source}: {mistake.key}: {mistake}") from None

    def replace(self, **changes: Any) -> "Experiment":
        """A changed copy, which expects no verdict.

        Takes the file's top-level keys, and by their own names those of its grid, model and profiles.
        """
        content = self.model_dump(exclude={"expect", "breaks"}, exclude_none=True)
        for key, value in changes.items():
            if key in Grid.model_fields:
                for grid in [
                    content["grid"],
                    *(each["grid"] for each in content["profiles"].values() if "grid" in each),
                ]:
                    grid[key] = value
            elif key in MODEL_KEYS:
                content.setdefault("model", {})[key] = value
            elif key in {"replicates", "draws"}:
                for profile in content["profiles"].values():
                    profile[key] = value
            else:
                content[key] = value
        if "grid" in changes:
            for profile in content["profiles"].values():
                profile.pop("grid", None)
        if "claims" in changes and "options" not in changes:
            content["options"] = {claim: given for claim, given in self.options.items() if claim in changes["claims"]}
        return Experiment.parse(content, self.source, self.folder)

    @property
    def slug(self) -> str:
        """The name, as far as any file system can hold it."""
        return re.sub(r"[^\w-]+", "-", self.name)[:60].strip("-")

    def grid_of(self, profile: ProfileName) -> Grid:
        return self.profiles[profile].grid or self.grid

    def claim(self, claim_id: str) -> Claim:
        return self.statement(claim_id).model_validate(self.options.get(claim_id, {}))

    def statement(self, claim_id: str) -> type[Claim]:
        return CLAIMS.get(claim_id) or user_claim((self.user_claims or {})[claim_id], self.folder)

    def user_files(self) -> list[Path]:
        """The source files of a user's own model and claims."""
        of_claims = (plugins.source_files(reference, self.folder) for reference in (self.user_claims or {}).values())
        return sorted(set(self.model.user_files() if self.model else []).union(*of_claims))

    def missing_extra(self) -> str | None:
        """What to install, if the experiment cannot run without it."""
        return self.model.missing_extra() if self.model else None

    def block_sizes(self, profile: ProfileName) -> list[int]:
        """How the replicates of a cell are split. Each block has its own random design and its own seeds."""
        replicates = self.profiles[profile].replicates
        largest = replicates // LEAST_BLOCKS
        # A lowered size is a power of two, so that most additions of replicates keep it, and reuse its blocks.
        size = self.block_size if self.block_size <= largest else 2 ** (largest.bit_length() - 1)
        return [min(size, replicates - first) for first in range(0, replicates, size)]

    @model_validator(mode="before")
    @classmethod
    def _spell_out_claims(cls, content: dict[str, Any]) -> dict[str, Any]:
        """A user's claims go by their ids from here on, and a single expected verdict applies to every claim."""
        if not isinstance(content.get("claims"), list | tuple):
            return content
        claims, references = list(content["claims"]), dict(content.get("user_claims") or {})
        for place, claim in enumerate(claims):
            if isinstance(claim, str) and plugins.is_reference(reference := references.get(claim, claim)):
                try:
                    claims[place] = user_claim(reference, content["folder"]).id
                except InputError as error:
                    raise Mistake("claims", str(error)) from None
                references[claims[place]] = reference
        used = {claim: reference for claim, reference in references.items() if claim in claims}
        content = {**content, "claims": claims, "user_claims": used or None}
        if isinstance(content.get("expect"), str):
            content["expect"] = {str(claim): content["expect"] for claim in claims}
        return content

    @field_validator("model", mode="before")
    @classmethod
    def _of_its_family(cls, table: Any, info: ValidationInfo) -> ModelSection | None:
        return None if table is None else model_section(table, info.data["folder"])

    @field_validator("name")
    @classmethod
    def _is_a_plain_name(cls, name: str) -> str:
        # A spreadsheet would run a name such as =1+1 in a figure's table.
        if not (name[:1].isalnum() and name.isprintable()):
            raise ValueError(f"{name!r} must be one line that starts with a letter or digit; it defaults to the file's")
        return name

    @model_validator(mode="after")
    def _check_claims(self) -> Self:
        for claim in self.claims:
            if claim not in CLAIMS and claim not in (self.user_claims or {}):
                raise Mistake("claims", unknown("claim", claim, list(CLAIMS)))
            if self.claims.count(claim) > 1:
                raise Mistake("claims", f"lists {claim!r} twice")
            for key in ("model", "prior"):
                self.check_use(key, not issubclass(self.statement(claim), ModelFreeClaim), f"the claim {claim!r}")
            try:
                self.claim(claim)
            except ValidationError as error:
                mistake = _first_mistake(error, self.options[claim])
                raise Mistake(f"options.{claim}.{mistake.key}", str(mistake)) from None
        for table in ("expect", "options"):
            for claim in getattr(self, table):
                if claim not in self.claims:
                    raise Mistake(f"{table}.{claim}", "is not among this experiment's claims")
        return self

    @model_validator(mode="after")
    def _check_grid(self) -> Self:
        for grid in filter(None, [self.grid, *(profile.grid for profile in self.profiles.values())]):
            for claim in self.claims:
                for key, least in self.statement(claim).needs.items():
                    if len(getattr(grid, key) or ()) < least:
                        raise Mistake(f"grid.{key}", f"needs {least} or more values for the claim {claim!r}")
            if self.model and self.prior:
                for n, p in grid.cells:
                    self.model.check_cell(n, p)
                    self.prior.check_dimension(p)
        return self


def load_experiment(name_or_path: str | Path) -> Experiment:
    """A shipped experiment by its name, or a TOML file by its path."""
    path = files.locate(name_or_path)
    return Experiment.parse(files.read(path), path.name if path.is_relative_to(files.SHIPPED) else str(path))


def _first_mistake(error: ValidationError, content: Any) -> Mistake:
    # A misspelt key is also a missing one, and the misspelling is the more useful to name.
    fault = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    keys = []
    for part in fault["loc"]:
        # pydantic's path also holds list positions and the names of types.
        if isinstance(content, Mapping) and part != "[key]":
            keys.append(str(part))
            content = content.get(part)
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, Mistake):
        keys.append(cause.key)
    message = {"extra_forbidden": "unknown key", "missing": "is required"}.get(fault["type"])
    if message is None:
        in_toml_terms = fault["msg"].replace("valid tuple", "list").replace("Tuple", "List")
        message = str(cause) if cause else f"{in_toml_terms[0].lower()}{in_toml_terms[1:]}, not {fault['input']!r}"
    return Mistake(".".join(keys), message)
