"""The shipped theorems, as clients of the engine."""
