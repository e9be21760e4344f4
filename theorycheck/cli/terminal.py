"""What all commands share."""

from pathlib import Path

import click
lazy from rich import box
lazy from rich.console import Console
lazy from rich.table import Column, Table

FOLDER = click.Path(file_okay=False, path_type=Path)


def printable(text: str) -> str:
    """A control character in a user's text would act on the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def print_table(headings: list[str], rows: list[list[str]]) -> None:
    first, *others = headings
    short = max(len(row[0]) for row in rows) <= 24
    columns = [Column(first, no_wrap=short, overflow="fold"), *(Column(each, overflow="fold") for each in others)]
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for row in rows:
        table.add_row(*map(printable, row))
    console = Console(markup=False, emoji=False, highlight=False)
    with console.capture() as captured:  # rich would turn a closed pipe into an exit, which looks like a crash
        console.print(table, "")
    click.echo(captured.get(), nl=False)
