"""The command `audit`."""

import json
from pathlib import Path
from typing import Any

import click

import theorycheck as tc
from theorycheck.auditing.families import FAMILY_LINKS, LINKS, TIES
from theorycheck.cli.terminal import FOLDER, print_table, printable


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--formula", required=True, help="Such as 'y ~ x + C(group)'. It is Python code, and is run.")
@click.option("--family", required=True, type=click.Choice(list(FAMILY_LINKS)))
@click.option("--link", type=click.Choice(list(LINKS)), help="[default: the family's canonical one]")
@click.option("--ties", type=click.Choice(TIES), help="A Cox model's rule for tied times.  [default: efron]")
@click.option("--trials", metavar="COL", help="The trials of which a binomial response counts the successes.")
@click.option("--weights", metavar="COL", help="Frequency weights: how many records each row stands for.")
@click.option("--exposure", metavar="COL", help="The exposure of a count.")
@click.option("--offset", metavar="COL", help="Added to the linear predictor.")
@click.option("--dispersion", type=float, help="The known variance of a Gaussian response.  [default: estimated]")
@click.option("--prior", type=click.Choice(["flat", "weak"]), help="weak is scaled to the data.  [default: flat]")
@click.option("--prior-sd", type=float, help="A normal prior on every coefficient, in its own units.")
@click.option("--confidence", default=0.95, show_default=True, help="Of the intervals.")
@click.option("--level", default=0.01, show_default=True, help="The error for which a sample size is forecast.")
@click.option("--na", multiple=True, metavar="TEXT", help="A text that means a missing value. May be repeated.")
@click.option("--label", "labels", multiple=True, metavar="TEXT", help="A text that is a label, such as NA or Total.")
@click.option("--sep", help="The separator.  [default: comma, tab, semicolon, bar or space, as found]")
@click.option("--decimal", help="The decimal mark.  [default: as found]")
@click.option("--thousands", help="The mark between thousands.  [default: as found]")
@click.option("--encoding", help="Of a text file.  [default: UTF-8, UTF-16 or Windows-1252, as found]")
@click.option("--skip-rows", type=click.IntRange(min=0), default=0, help="Rows in which not to look for the header.")
@click.option("--sheet", help="Of a workbook.  [default: the visible one with the formula's columns]")
@click.option("--seed", type=click.IntRange(min=0), default=0, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--out", type=FOLDER, help="Also write audit.html and audit.json there.")
def audit(file: Path, prior_sd: float | None, seed: int, as_json: bool, out: Path | None, **options: Any) -> None:
    """Measure how wrong the Laplace approximation and the Wald intervals are, for a model of the table in FILE.

    FILE is a text table (CSV, TSV), a workbook, or a Parquet, Stata, SPSS or SAS file. The formula may have one
    random intercept, as in 'y ~ x + (1|g)'. A Cox model's is like 'Surv(time, status) ~ x'.
    """
    options["sep"] = {r"\t": "\t", "tab": "\t"}.get(options["sep"], options["sep"])
    layout = tc.Layout(**{name: options.pop(name) for name in vars(tc.Layout())})
    if options["prior"] and prior_sd is not None:
        raise tc.InputError("give either --prior or --prior-sd")
    if options["prior"] != "weak":
        options["prior"] = None if prior_sd is None else tc.GaussianPrior(sd=prior_sd)
    found = tc.audit(file, layout=layout, rng=seed, **options)
    if out:
        tc.write_audit(found, out)
    if as_json:
        click.echo(json.dumps(found.to_dict(), indent=2))
        return
    for index, sentence in enumerate(found.answer):
        click.secho(click.wrap_text(printable(sentence), subsequent_indent="  "), bold=index == 0)
    click.echo()
    for title, table in found.tables.items():
        click.secho(title, bold=True)
        print_table(list(table.columns), table.to_numpy().tolist())
    if out:
        click.echo(f"Report: {out / 'audit.html'}")
