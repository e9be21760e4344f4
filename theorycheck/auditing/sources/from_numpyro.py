"""A NumPyro model as a log-density in unconstrained coordinates, with the map back to its sites."""

from collections.abc import Callable, Mapping
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

import numpy as np

from theorycheck.arrays import Array
from theorycheck.errors import InputError
from theorycheck.inference.fit.multistart import fit_from_starts
from theorycheck.inference.fit.quantities import Quantities
from theorycheck.inference.fit.result import Fit

if TYPE_CHECKING or find_spec("numpyro"):  # the public name exists without the extra
    import jax
    import jax.numpy as jnp
    from numpyro import handlers
    from numpyro.distributions import Delta
    from numpyro.distributions.transforms import biject_to
    from numpyro.infer import init_to_feasible
    from numpyro.infer.util import constrain_fn, potential_energy

    from theorycheck.models.autodiff.compiled import WIDTH, Compiled, double_precision
    from theorycheck.models.autodiff.one_program import OneProgramDensity

START_RADII = 2.0, 20.0, 200.0  # the first is that of NumPyro's samplers; the others are for a domain far from 0
MOST_COORDINATES = 2000


def from_numpyro(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Fit:
    """Fit a Gaussian to the posterior of a NumPyro model, for `audit` and `laplace_error`.

    The Gaussian is in NumPyro's unconstrained coordinates, at the mode of the density there, Jacobians included. If
    there is no smooth mode it is a mean-field variational one, and `variational` is set. An audit reports latent and
    deterministic sites on their own scale. All is computed in double precision, and JAX's setting is left as it is.

    Parameters
    ----------
    model : callable
        Its latent sites must be continuous, with at most 2,000 numbers in all.
    *args, **kwargs
        Passed to `model`.

    Returns
    -------
    Fit

    Examples
    --------
    >>> import numpyro, numpyro.distributions as dist, theorycheck as tc
    >>> def model(counts):
    ...     rate = numpyro.sample("rate", dist.Gamma(2, 1))
    ...     numpyro.sample("counts", dist.Poisson(rate), obs=counts)
    >>> audit = tc.audit(tc.from_numpyro(model, np.array([3, 5, 6])), rng=0)
    >>> audit.coefficients.loc["rate", ["estimate", "corrected_low", "corrected_high"]].round(1).tolist()
    [4.0, 2.3, 6.2]
    """
    if not find_spec("numpyro"):
        raise InputError("from_numpyro needs the extra 'jax'; in theorycheck's folder: pip install '.[jax]'")
    if not callable(model):
        raise InputError(f"model is a {type(model).__name__}, but must be a NumPyro model function")
    args, kwargs = (
        jax.tree.map(_in_double, args),
        {name: jax.tree.map(_in_double, each) for name, each in kwargs.items()},
    )

    def seeded() -> None:
        handlers.seed(model, 0)(*args, **kwargs)

    coordinates, shapes = _layout(seeded)

    def log_density(point: Any) -> Any:
        return -potential_energy(seeded, (), {}, coordinates.split(point))

    def sites(point: Any) -> Any:
        found = constrain_fn(seeded, (), {}, coordinates.split(point), return_deterministic=True)
        return jnp.concatenate([jnp.ravel(jnp.asarray(found[name], dtype=float)) for name in shapes])

    density = OneProgramDensity(log_density)
    starts = np.random.default_rng(0).uniform(-1, 1, (WIDTH, len(coordinates.names)))
    starts[0] = 0.0
    for radius in START_RADII:
        if np.isfinite(density.gradient(radius * starts)).all(axis=1).any():
            fit = fit_from_starts(density, radius * starts)
            return fit.relabelled(coordinates=coordinates, quantities=Quantities(shapes, Compiled(sites).each))
    raise InputError(_why_not_finite(seeded))


def _in_double(argument: Any) -> Any:
    """Arithmetic among the data alone, such as a kernel's distances, would otherwise stay in single precision."""
    if not (isinstance(argument, np.ndarray | jax.Array) and jnp.issubdtype(argument.dtype, jnp.floating)):
        return argument
    with double_precision():
        return argument.astype(np.float64)


def _trace(model: Callable[[], None]) -> Mapping[str, Any]:
    return handlers.trace(handlers.substitute(handlers.seed(model, 0), substitute_fn=init_to_feasible)).get_trace()


def _layout(model: Callable[[], None]) -> tuple[Quantities, dict[str, tuple[int, ...]]]:
    """The unconstrained coordinates, and the shapes of the sites to report, in the model's order."""
    free, shapes = {}, {}

    def inspect() -> None:
        for name, site in _trace(model).items():
            if site["type"] == "plate" and site["args"][1] not in {None, site["args"][0]}:
                raise InputError(f"the plate {name!r} takes a subsample, but a posterior needs all the data")
            if site["type"] == "sample" and not site["is_observed"]:
                _require_continuous(name, site["fn"])
                free[name] = tuple(biject_to(site["fn"].support).inverse_shape(jnp.shape(site["value"])))
            if name in free or site["type"] == "deterministic":
                shapes[name] = jnp.shape(site["value"])

    with double_precision():
        jax.eval_shape(inspect)  # to run the model would compile each of its operations apart
    coordinates = Quantities(free)
    if not 0 < (count := sum(np.prod(shape, dtype=int) for shape in free.values())) <= MOST_COORDINATES:
        raise InputError(f"the model has {count:,} latent numbers, but must have from 1 to {MOST_COORDINATES:,}")
    return coordinates, shapes


def _require_continuous(name: str, law: Any) -> None:
    if law.support.is_discrete:
        raise InputError(
            f"the latent site {name!r} is discrete, and no Gaussian approximates that; sum it out, as "
            "MixtureSameFamily does, or pass its data if it is meant to be observed"
        )
    if isinstance(law, Delta):
        raise InputError(f"the latent site {name!r} is a point mass; use numpyro.deterministic")


def _why_not_finite(model: Callable[[], None]) -> str:
    with double_precision():
        samples = {name: site for name, site in _trace(model).items() if site["type"] == "sample"}
        values: dict[str, Array] = {name: site["fn"].log_prob(site["value"]) for name, site in samples.items()}
        names = [repr(name) for name, value in values.items() if not np.isfinite(value).all()]
    if not names:
        return "the model's gradient is not finite at any start; look for a root of 0, or a NaN behind a mask or where"
    return f"the log-probability of {', '.join(names)} is not finite at any start; look for NaN, or data out of range"
