"""Arguments and options that several commands take."""

from pathlib import Path

import click

study = click.argument("study", type=click.Path(path_type=Path))
overrides = click.option(
    "--set", "overrides", multiple=True, metavar="KEY.PATH=VALUE", help="Change one key of the study. Repeatable."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON document on stdout.")
out = click.option(
    "--out", type=click.Path(path_type=Path), metavar="DIR", help="The result folder [default: STUDY-STEM.out]."
)
jobs = click.option("--jobs", "-j", type=click.IntRange(1, 4096), metavar="N", help="Cores to use [default: all].")
quiet = click.option("--quiet", "-q", is_flag=True, help="Print only the verdict and its warnings.")
