"""An experiment: a simulator, a grid, and the claims to check on it."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, get_args

from pydantic import (
    BeforeValidator,
    Field,
    InstanceOf,
    SerializeAsAny,
    field_serializer,
    field_validator,
    model_validator,
)

from theorycheck.engine.cells import Value
from theorycheck.engine.claims.base import Claim, NamedClaim
from theorycheck.engine.claims.formula import FormulaClaim
from theorycheck.engine.config.claims import Catalogue, Definition, definitions, user_claim
from theorycheck.engine.config.grid import WHERE, Grid, plain
from theorycheck.engine.config.section import ConfigError, Section, under_key
from theorycheck.engine.config.user_code import UserCode, is_reference, reference_to
from theorycheck.engine.functions import FunctionSimulator
from theorycheck.engine.simulator import Simulator, Workload
from theorycheck.errors import InputError, unknown
from theorycheck.stats.verdict import Verdict

type ProfileName = Literal["quick", "full"]
type GridTable = Annotated[dict[str, Any], BeforeValidator(plain)]
LEAST_BLOCKS = 8  # errors come from the spread between blocks


class Profile(Section):
    replicates: int = Field(ge=LEAST_BLOCKS, le=2**50)
    draws: int = Field(1000, ge=200, le=2**50)
    grid: GridTable | None = None  # in place of the experiment's


class Experiment(Section):
    """A simulator, a grid, and the claims to check on it. It takes the keys of an experiment file, as keywords.

    Parameters
    ----------
    simulate : callable or str
        A function that takes axes by name and a generator `rng`, and returns a dict of numbers or one number. Or its
        reference, "module:function".
    grid : dict
        For each axis, a list of numbers or of labels, or a formula in the other axes. These names belong to other
        columns: block, replicate, status, experiment, claim, case, statistic, value, stderr, low, high,
        degrees_of_freedom, reference, formula, probability, band and in_region.
    claims : list
        Of `Rate`, `Bound`, `Limit` and `Law`.
    replicates : int
        Calls of the function in each cell; at least 8.
    name : str
        Labels the results and keys the seeds. By default, the function's.

    Examples
    --------
    >>> experiment = tc.Experiment(
    ...     simulate=lambda n, rng: rng.normal(size=n).mean() ** 2,
    ...     grid={"n": [10, 100, 1000]},
    ...     claims=[tc.Rate("value", "1 / n")],
    ...     replicates=1000,
    ... )
    >>> list(tc.run(experiment, jobs=1).verdicts.verdict)
    ['holds']
    """

    name: str
    description: str = ""
    simulate: Any = None
    claims: dict[str, SerializeAsAny[InstanceOf[FormulaClaim]] | str] = Field(min_length=1)  # by id
    expect: dict[str, Verdict] = Field(default_factory=dict)
    breaks: str | None = None  # the premise that a control breaks
    block_size: int = Field(32, ge=1)
    grid: GridTable
    profiles: dict[ProfileName, Profile] = Field(min_length=1)
    options: dict[str, dict[str, Any]] = Field(default_factory=dict)

    source: str = Field("", exclude=True, repr=False)  # the file, for error messages
    folder: Path = Field(exclude=True, repr=False)  # the file's, where a user's modules are looked for first
    judged: bool = Field(True, exclude=True, repr=False)  # False for a cell of a search, which needs no slope
    shipped: InstanceOf[Catalogue] = Field(Catalogue(), exclude=True, repr=False)

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            simulate: Callable[..., Any] | str,
            grid: Mapping[str, Iterable[Value] | str],
            claims: Sequence[FormulaClaim],
            replicates: int = ...,
            name: str = ...,
            **more: Any,
        ) -> None: ...

    else:

        def __init__(self, /, **content: Any) -> None:
            with under_key("", content):
                super().__init__(**_spelt_out(content))

    @classmethod
    def parse(cls, content: Mapping[str, Any], **origin: Any) -> Self:
        """Raises InputError for the first fault in `content`. `origin` has the fields that no file may set."""
        try:
            for key in origin.keys() & content.keys():
                raise ConfigError(key, "unknown key")
            return cls(**content, **origin)
        except ConfigError as error:
            raise InputError(f"{origin['source']}: {error}") from None

    def replace(self, **changes: Any) -> Self:
        """A changed copy, which expects no verdict and is no control.

        Parameters
        ----------
        **changes
            The file's top-level keys, and by their own names those of its grid, model and profiles. Give any other
            table whole.

        Returns
        -------
        Experiment
            Checked like any other.

        Examples
        --------
        >>> tc.load_experiment("poisson").replace(p=[4, 8], replicates=64, rows=256).grid["p"]
        [4, 8]
        """
        content = self.model_dump(exclude={"expect", "breaks", "claims", "simulate"}, exclude_none=True)
        content |= {"claims": self.claims, "simulate": self.simulate}
        if isinstance(claims := changes.get("claims"), list | tuple):
            claims = self.shipped.expanded(claims)
            changes["claims"] = [self._definition(each) if isinstance(each, str) else each for each in claims]
        for key, value in changes.items():
            for table in self._tables_with(key, content):
                table[key] = value
        if "grid" in changes:
            for profile in content["profiles"].values():
                profile.pop("grid", None)
        if isinstance(claims, list | tuple) and "options" not in changes:
            content["options"] = {claim: given for claim, given in self.options.items() if claim in claims}
        origin = {"source": self.source, "folder": self.folder, "shipped": self.shipped}
        return self.parse(content, **origin)

    def _definition(self, claim_id: str) -> Definition:
        found = self.claims.get(claim_id, claim_id)
        return found if isinstance(found, str) else found.model_copy(update={"name": claim_id})

    def _tables_with(self, key: str, content: dict[str, Any]) -> list[dict[str, Any]]:
        """Where `replace` puts this key."""
        profiles = list(content["profiles"].values())
        if self._is_axis(key):
            return [content["grid"], *(each["grid"] for each in profiles if "grid" in each)]
        return profiles if key in {"replicates", "draws"} else [content]

    def _is_axis(self, key: str) -> bool:
        return key == WHERE or (key in self.grid and key not in type(self).model_fields)

    @property
    def simulator(self) -> Simulator:
        return Simulator() if self.simulate is None else FunctionSimulator(self.simulate, self._claimed)

    @cached_property
    def _claimed(self) -> set[str]:
        return {name for each in self.claims.values() if isinstance(each, FormulaClaim) for name in each.mentions()}

    @property
    def slug(self) -> str:
        """The name, as far as any file system can hold it."""
        return re.sub(r"[^\w-]+", "-", self.name)[:60].strip("-")

    def grid_of(self, profile: ProfileName) -> Grid:
        return self._grids[profile]

    @cached_property
    def _grids(self) -> dict[ProfileName, Grid]:
        with under_key("grid"):
            common = self._make_grid(self.grid)
            return {name: self._make_grid(each.grid) if each.grid else common for name, each in self.profiles.items()}

    def _make_grid(self, table: dict[str, Any]) -> Grid:
        return Grid(table)

    def claim(self, claim_id: str) -> Claim:
        found: Any = self.claims[claim_id]
        if is_reference(found):
            with self.user_code().importable():
                found = user_claim(found, self.shipped.claims)
        elif isinstance(found, str):
            found = self.shipped.claims[found]
        options = self.options.get(claim_id, {})
        claim: Claim = found.with_options(options) if isinstance(found, FormulaClaim) else found.model_validate(options)
        return claim

    def workload(self, profile: ProfileName) -> Workload:
        claims = {name: self.claim(name) for name in self.claims}
        sizes = {"block_size": self.size_of_a_block(profile), "draws": self.profiles[profile].draws}
        return Workload(profile=profile, grid=self.grid_of(profile), claims=claims, **sizes)

    def extra(self) -> tuple[str, str] | None:
        """The name of an extra that it needs, and the module that shows it to be installed."""
        return self.simulator.extra(cell for grid in self._grids.values() for cell in grid.cells)

    def _users_own(self) -> list[Any]:
        """Functions and references."""
        claims = self.claims.values()
        formulas = [function for each in claims if isinstance(each, FormulaClaim) for function in each.functions()]
        return [*filter(is_reference, claims), *formulas, *([] if self.simulate is None else [self.simulate])]

    @property
    def has_user_code(self) -> bool:
        return bool(self._users_own())

    def references(self) -> list[str]:
        return [each for each in self._users_own() if isinstance(each, str)]

    def user_functions(self) -> list[Any]:
        return [each for each in self._users_own() if not isinstance(each, str)]

    def user_code(self) -> UserCode:
        return UserCode.of(self.references(), self.folder)

    def claim_id(self, name: str) -> str:
        """Raises unless `replace` would know this claim."""
        if name not in self.claims and name not in self.shipped.claims and not is_reference(name):
            raise InputError(unknown("claim", name, list(self.claims)))
        return name

    def check_runnable(self, profile: ProfileName) -> None:
        if profile not in self.profiles:
            raise InputError(f"{self.source}: profiles.{profile}: is required to run that profile")
        if reason := self.missing_extra():
            raise InputError(f"{self.source}: {reason}")

    def missing_extra(self) -> str | None:
        """What to install, if the experiment cannot run without it."""
        extra = self.extra()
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

    @field_validator("simulate")
    @classmethod
    def _is_a_function(cls, simulate: Any) -> Any:
        if not (simulate is None or callable(simulate) or is_reference(simulate)):
            raise ValueError('must be a function, or its reference "module:function"')
        return simulate

    @field_serializer("simulate", when_used="json-unless-none")
    def _reference(self, simulate: Any) -> str:
        return reference_to(simulate)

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
            with under_key(f"options.{name}", self.options.get(name)):
                claim = self.claim(name)
            given = self.simulator.key
            wanted = claim.simulator if isinstance(claim, NamedClaim) else given or FunctionSimulator.key
            if given != wanted:
                fault = "has no meaning" if given else "is required"
                raise ConfigError(given or wanted or "", f"{fault} for the claim {name!r}")
            for grid in self._grids.values():
                if isinstance(claim, FormulaClaim):
                    with under_key(f"claims.{name}"):
                        claim.check_grid(grid, self.simulator.measured_axes)
                for axis, least in claim.least_values(grid).items() if self.judged else ():
                    if len(grid.values(axis)) < least:
                        raise ConfigError(f"grid.{axis}", f"needs {least} or more values for the claim {name!r}")
        for table in ("expect", "options"):
            for name in getattr(self, table):
                if name not in self.claims:
                    raise ConfigError(f"{table}.{name}", "is not among this experiment's claims")
        return self


def _spelt_out(content: dict[str, Any]) -> dict[str, Any]:
    """With the defaults of a call from Python, each claim under its id, and the short forms in full."""
    content = {"folder": Path.cwd(), **content}
    if "name" not in content:
        own_name = reference_to(content.get("simulate", "")).rpartition(":")[2].rpartition(".")[2].strip("_")
        content["name"] = own_name if own_name.isidentifier() else "experiment"
    content.setdefault("source", str(content["name"]))
    if "replicates" in content:
        if "profiles" in content:
            raise ConfigError("replicates", "has no meaning beside profiles, which have their own")
        with under_key("", size := {"replicates": content.pop("replicates")}):
            content["profiles"] = dict.fromkeys(get_args(ProfileName.__value__), Profile(**size))
    elif "profiles" not in content and "simulate" in content:
        raise ConfigError("replicates", "is required")
    if "claims" in content:
        with under_key("claims"):
            claims, expected = definitions(content["claims"], content["folder"], content.get("shipped", Catalogue()))
        common = content.get("expect", {})
        common = dict.fromkeys(claims, common) if isinstance(common, str) else common
        content |= {"claims": claims, "expect": common | expected if isinstance(common, dict) else common}
    return content
