"""What inference needs from a model. A batch of points has one point per row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Protocol, TypeAlias

from numpy.typing import ArrayLike

from theorycheck.arrays import Array, Seed
from theorycheck.errors import InputError

# Maps steps u, one per row, to an array of two rows: what the quadratic expansion leaves over at +u, and at -u.
Remainder: TypeAlias = Callable[[Array], Array]


@dataclass(frozen=True)
class Truth:
    """Where data come from: the model's means at `parameter`, with `overdispersion` times its variances.

    With finite `tail_degrees` of freedom, a Gaussian model's noise is Student's instead, with the same variance.
    """

    parameter: Array
    overdispersion: float = 1.0
    tail_degrees: float = inf

    def __post_init__(self) -> None:
        if not 1 <= self.overdispersion < inf:
            raise InputError(f"overdispersion is {self.overdispersion}, but must be 1 or more")
        if not self.tail_degrees > 2:
            raise InputError(f"tail_degrees is {self.tail_degrees}, but must be above 2")


class LogDensity(Protocol):
    def __call__(self, points: Array, /) -> Array:
        """The values at a batch of points."""


class SmoothLogDensity(LogDensity, Protocol):
    def gradient(self, points: Array) -> Array:
        """The gradients at a batch of points."""

    def information(self, point: Array) -> Array:
        """Minus the Hessian, F(v)."""

    def remainder(self, point: Array) -> Remainder:
        """L(v + u) - L(v) - <grad L(v), u> + u'F(v)u/2, computed without cancellation."""


class Model(Protocol):
    names: Sequence[str]  # of the parameters, for messages

    @property
    def dimension(self) -> int:
        """The number of parameters, p."""

    @property
    def sample_size(self) -> int:
        """The number of observations, n."""

    def simulate(self, truth: Truth, replicates: int, *, rng: Seed = None) -> Array:
        """Data sets, one per row."""

    def log_likelihood(self, data: ArrayLike) -> SmoothLogDensity:
        """L, with all its constants."""

    def expected_log_likelihood(self, truth: Truth) -> SmoothLogDensity:
        """E L, up to a constant."""

    def initial_guess(self, data: Array) -> Array:
        """A point from which Newton's method can start."""

    def escape_direction(self, data: Array, free_directions: Array) -> Array | None:
        """A combination of the columns of `free_directions` along which L rises for ever, if there is one."""
