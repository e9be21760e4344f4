"""Check statistical theory by simulation."""

import lazy_loader

# The stub lists the public names. Each is imported on first use, so that workers and `--help` load only what they need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
