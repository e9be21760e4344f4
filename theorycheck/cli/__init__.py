"""The command line. Heavy libraries load only inside the commands that need them."""

from theorycheck.cli.commands import main

__all__ = ["main"]
