"""The program, its exit statuses, and the commands for studies."""

import shlex
import signal
import sys
import traceback
from collections import Counter
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import partial
from io import TextIOWrapper
from pathlib import Path
from typing import Any

import click

import theorycheck as tc
from theorycheck.cli.audit import audit
from theorycheck.cli.terminal import FOLDER, print_table, printable
from theorycheck.errors import InputError
from theorycheck.reporting.style import DEFAULT_WIDTH, FORMATS
lazy from theorycheck.engine.store.results import Run, Study

UNEXPECTED_VERDICT, BAD_INPUT, CRASH, INTERRUPTED = 1, 2, 3, 130
jobs_option = click.option("--jobs", type=click.IntRange(min=1), help="Worker processes.  [default: one per core]")


class Commands(click.Group):
    """Keeps exit status 1 for verdicts: Python and click would also use it for a crash or an interrupt."""

    def invoke(self, ctx: click.Context) -> Any:
        # A batch system ends a job with SIGTERM.
        ctx.call_on_close(
            partial(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        )
        try:
            return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit, BrokenPipeError:
            raise
        except InputError as error:
            _complain(str(error))
            ctx.exit(BAD_INPUT)
        except (MemoryError, BrokenExecutor) as error:
            cause = "out of memory" if isinstance(error, MemoryError) else "a worker or its scheduler was lost"
            _complain(f"{cause}: {error}")
            _offer_to_resume(ctx)
            ctx.exit(CRASH)
        except KeyboardInterrupt:
            _offer_to_resume(ctx)
            ctx.exit(INTERRUPTED)
        except Exception, SystemExit:  # a user's own code may exit, even with status 0
            traceback.print_exc()
            ctx.exit(CRASH)


def _complain(message: str) -> None:
    click.echo(f"error: {printable(' '.join(message.splitlines()))}", err=True)


def _offer_to_resume(ctx: click.Context) -> None:
    if ctx.invoked_subcommand == "run":
        click.echo("The finished blocks are kept: the same command goes on from there.", err=True)


@click.group(cls=Commands)
@click.version_option(package_name="theorycheck")
def main() -> None:
    """Check statistical theory by simulation.

    Exit status: 0 all as expected, 1 a verdict is not the expected one, 2 bad input, 3 a crash.
    """
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal has Greek, or the user's own alphabet


main.add_command(audit)


@main.command("list")
def list_experiments() -> None:
    """List the shipped experiments."""
    print_table(["experiment", "description"], [[*entry] for entry in tc.shipped_experiments().items()])


@main.command()
@click.argument("name", required=False)
@click.option("--claim", metavar="ID", help="Print this shipped claim instead.")
def show(name: str | None, claim: str | None) -> None:
    """Print a shipped experiment or claim, to save and edit."""
    if (name is None) == (claim is None):
        raise InputError("give either the name of an experiment or --claim ID")
    text = tc.claim_text(claim) if claim is not None else tc.experiment_text(name or "")
    click.echo(text.encode(), nl=False)  # as bytes: TOML is UTF-8 whatever the terminal is


@main.command()
@click.argument("experiments", nargs=-1, metavar="[NAME | FILE.toml]...")
@click.option("--profile", type=click.Choice(["quick", "full"]), default="quick", show_default=True)
@click.option("--out", type=FOLDER, default="theorycheck-output", show_default=True, help="Where to write.")
@click.option("--seed", type=int, default=0, show_default=True)
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Simulate on the workers of this Dask scheduler.")
def run(experiments: tuple[str, ...], out: Path, **options: Any) -> None:
    """Simulate, judge and write the report. By default, for every shipped experiment.

    Blocks that the folder already holds are not computed again, so the same command resumes an interrupted run.
    """
    _conclude(tc.run(experiments or None, out=out, **options), out, out)


@main.command()
@click.argument("folder", type=FOLDER, metavar="DIR")
@click.option("--style", type=click.Path(dir_okay=False), metavar="FILE.mplstyle", help="A matplotlib style file.")
@click.option("--width", default=DEFAULT_WIDTH, show_default=True, help="Of every figure, in mm, cm, in or pt.")
@click.option("--height", help="Of every figure.  [default: to suit its panels]")
@click.option("--format", type=click.Choice(FORMATS), default="pdf", show_default=True, help="Written beside PNG.")
@click.option("--claim", metavar="ID", help="Write only this claim's figure.")
@click.option("--panel", type=int, help="And only this panel of it, from 0.")
@click.option("--out", type=FOLDER, help="Where to write.  [default: DIR]")
@jobs_option
def report(folder: Path, out: Path | None, **options: Any) -> None:
    """Rebuild the report and figures from stored results, without simulating."""
    study = tc.write_report(folder, out or folder, **options)
    if options["claim"] is None:
        _conclude(study, folder, out or folder)
    else:
        click.echo(f"Figures: {(out or folder) / 'figures'}")


@main.command()
@click.argument("folder", type=FOLDER, metavar="DIR")
@click.option("--experiment", metavar="NAME")
@click.option("--claim", metavar="ID")
@click.option("--n", type=int)
@click.option("--p", type=int)
@click.option("--at", multiple=True, metavar="AXIS=VALUE", help="Any other axis. May be repeated.")
@click.option("--block", type=int)
@click.option("--replicate", type=int, help="Its number within the block.")
def replay(folder: Path, at: tuple[str, ...], **place: Any) -> None:
    """Compute a failed replicate again: the first of those that match the options.

    If it raises, this prints the traceback and exits 3. Otherwise it prints the replicate's rows.
    """
    try:
        rows = tc.replay(folder, **place | dict(each.partition("=")[::2] for each in at))
    except InputError as error:
        if not hasattr(error, "__notes__"):
            raise
        # The replicate's own error, which `replay` has marked with its place. It needs a traceback like any other.
        traceback.print_exc()
        raise click.exceptions.Exit(CRASH) from error
    click.echo(printable(rows.to_string(index=False)))


@main.command()
@click.argument("experiment", metavar="NAME | FILE.toml")
@click.option("--range", "ranges", multiple=True, required=True, metavar="AXIS=LOW:HIGH", help="May be repeated.")
@click.option("--claim", metavar="ID", help="[default: the first]")
@click.option("--budget", default=200, show_default=True, help="Cells to measure.")
@click.option("--false-alarm", default=0.01, show_default=True)
@click.option("--profile", type=click.Choice(["quick", "full"]), default="quick", show_default=True)
@click.option("--seed", type=int, default=0, show_default=True)
@jobs_option
def falsify(experiment: str, ranges: tuple[str, ...], **options: Any) -> None:
    """Search for the cell where a claim is nearest to failing, and print it as an experiment file.

    Exits 1 if the claim is violated there, on fresh seeds.
    """
    found = tc.falsify(experiment, dict(map(_range, ranges)), **options)
    summary = (
        f"# {found.claim}: {found.verdict}; statistic/bound is {tc.Estimate(found.ratio, found.stderr)} in the "
        f"worst of {len(found.searched):,} cells, of which {found.searched.ratio.isna().sum():,} gave no ratio.\n"
        f"# To repeat it, run this file with --profile {options['profile']} --seed {options['seed']}.\n"
    )
    click.echo((summary + found.toml).encode(), nl=False)
    if found.verdict == "violated":
        raise click.exceptions.Exit(UNEXPECTED_VERDICT)


def _range(text: str) -> tuple[str, list[Any]]:
    axis, _, ends = text.partition("=")
    for kind in (int, float):
        with suppress(ValueError):
            return axis.strip(), [kind(end) for end in ends.split(":")]
    raise InputError(f"--range {text} must be AXIS=LOW:HIGH, as in n=30:3000")


@main.command()
@click.argument("old", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
def compare(old: Path, new: Path) -> None:
    """List the verdicts and estimates that moved between two output folders, and exit 1 if any did."""
    changes = tc.compare(old, new)
    if changes.empty:
        click.echo("Nothing moved by more than its Monte Carlo error.")
        return
    print_table(list(changes.columns), changes.to_numpy().tolist())
    raise click.exceptions.Exit(UNEXPECTED_VERDICT)


def _conclude(study: Study, results: Path, out: Path) -> None:
    named = study.named.theorems
    if len(named.runs) == 1:
        rows = [
            [claim, each.verdict, "\n".join(each.lines), "\n".join(each.premise_lines)]
            for run, claim in named.entries
            for each in [run.findings[claim]]
        ]
        print_table(["claim", "verdict", "measured", "premises"], rows)
    elif kinds := list(named.tally()):
        click.echo("Verdicts as holds / inconclusive / violated, by the state of their premises:")
        tallies = {claim: named.tally(claim) for claim in named.claims} | {"all": named.tally()}
        print_table(
            ["claim", *kinds], [[name, *(_counts(each.get(kind)) for kind in kinds)] for name, each in tallies.items()]
        )
    if own := [*study.formulas.entries, *study.named.controls.entries]:
        print_table(["experiment", "claim", "verdict", "measured"], [_row(run, claim) for run, claim in own])
    for line in study.remarks():
        click.echo(printable(line))
    _point_to_errors(study, results)
    for record in study.unexpected:
        click.echo("Unexpected: {claim} is {verdict} in {experiment}, which expects {expected}.".format(**record))
    click.echo(f"Report: {out / 'report.html'}")
    if study.unexpected:
        raise click.exceptions.Exit(UNEXPECTED_VERDICT)


def _row(run: Run, claim: str) -> list[str]:
    finding = run.findings[claim]
    premises = [f"premises {finding.premise_state}"] if finding.premise_state else []
    return [run.experiment.name, claim, finding.verdict, "\n".join([*finding.lines, *premises])]


def _counts(tally: Counter[str] | None) -> str:
    return " / ".join(str(tally[verdict]) for verdict in ("holds", "inconclusive", "violated")) if tally else ""


def _point_to_errors(study: Study, results: Path) -> None:
    for name, errors in study.errors.groupby("experiment", sort=False):
        first, count = errors.iloc[0], len(errors.drop(columns=["claim", "status"]).drop_duplicates())
        axes = next(run for run in study.runs if run.experiment.name == name).experiment.grid
        options = [
            word for key in ("experiment", "claim", "block", "replicate") for word in (f"--{key}", str(first[key]))
        ]
        options += [word for key in axes if key in first for word in ("--at", f"{key}={first[key]}")]
        click.echo(printable(f"Replicates that raised in {name}: {count:,}. The first {first.status}. Replay it:"))
        click.echo(printable(f"  theorycheck replay {shlex.join([str(results), *options])}"))
