"""Log-densities written in JAX. They need the extra `jax`."""
