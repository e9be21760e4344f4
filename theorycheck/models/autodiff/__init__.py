"""Log-densities written in JAX. Importing any module of this folder needs the extra `jax`."""
