"""`hvf export`."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hvf.cli import options
from hvf.cli.report import list_files, tell_of, warn
from hvf.errors import Fault, InputError

if TYPE_CHECKING:
    from hvf.reporting.artifacts import Artifacts
    from hvf.reporting.samples import Exported
    from hvf.results.table import ResultTable

    Writer = Callable[[Artifacts, str], Exported]

PREDICTED = ("peaks", "measured", "limits", "bands", "suite", "motions", "fragility")
CYCLIC, MODAL = ("cyclic", "cycles", "backbone"), ("modes", "shapes")
OF_A_MODEL = (*CYCLIC, *MODAL)
TABLES = (
    *("classes", "evidence", "parameters", "channels", "choices", "priors", "phi", "reduction", "runs"),
    *("inclusion", "visited"),
    *OF_A_MODEL,
    *PREDICTED,
)
SAMPLES = ("draws", "netcdf", "anesthetic")
SCRIPTS = ("openseespy", "tcl")
PER_CLASS = (*SAMPLES, *SCRIPTS, "modes")
SUFFIXES = {".csv": "csv", ".md": "markdown", ".tex": "latex", ".json": "json", ".nc": "netcdf"}
SUFFIXES |= {".py": "openseespy", ".tcl": "tcl", ".npz": "modes"}
LAST_TAG = 2_000_000_000
"""OpenSees keeps a tag in 32 bits, and the script needs some more after its first."""

_NEEDS = dict.fromkeys(CYCLIC, "It needs a force and a displacement, of which one is an input that reverses.")
_NEEDS |= dict.fromkeys(MODAL, "It needs a `structure` with masses, or `modes: auto`.")

_EXAMPLES = """Each SOURCE is a study that has been run, or a result folder. No stage is run.

\b
Examples:
  hvf export study.yaml --table parameters --to parameters.tex
  hvf export study.yaml --format draws           the posterior, as CSV
  hvf export study.yaml --to wall.tcl --units kN,mm
  hvf export study.out/*/ --format markdown      one row per run of a sweep"""


@click.command(epilog=_EXAMPLES)
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--table",
    type=click.Choice(TABLES),
    metavar="NAME",
    help=f"One of: {', '.join(TABLES)} [default: classes; runs for many sources].",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "markdown", "latex", "json", *PER_CLASS]),
    metavar="NAME",
    help="csv, markdown, latex or json for a table; draws, netcdf or anesthetic for samples; "
    "openseespy or tcl for materials; modes for found modes as data [default: by --to, or csv].",
)
@click.option("--class", "classes", multiple=True, metavar="NAME", help="Only this class. Repeatable.")
@click.option(
    "--to",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="[default: stdout; export/ in the result folder for samples and materials]",
)
@click.option("--units", metavar="FORCE,LENGTH", help="Of the materials, as kN,mm [default: N,m].")
@click.option("--first-tag", type=click.IntRange(1, LAST_TAG), metavar="N", help="Of the materials [default: 1].")
@options.out
@options.overrides
@options.as_json
def export(
    sources: tuple[Path, ...],
    table: str | None,
    form: str | None,
    classes: tuple[str, ...],
    to: Path | None,
    units: str | None,
    first_tag: int | None,
    out: Path | None,
    overrides: tuple[str, ...],
    as_json: bool,
) -> None:
    """Export tables, posteriors and OpenSees materials."""
    from hvf.reporting import formats, sweep

    form = form or _implied_format(to, as_json)
    if table and form in PER_CLASS:
        holds = "samples" if form in SAMPLES else "materials" if form in SCRIPTS else "arrays"
        raise InputError(Fault(f"{form} holds {holds}, and no table. Drop --table, or give another --format."))
    if (units or first_tag) and form not in SCRIPTS:
        raise InputError(Fault("--units and --first-tag are for materials. Give --format openseespy or tcl too."))
    if as_json and not to and form not in ("json", *PER_CLASS):
        raise InputError(Fault(f"--json and {form} cannot both go to stdout. Drop one, or give --to."))
    folders = _folders(sources, overrides, out)
    sweep.check_classes(folders, classes)
    if form in PER_CLASS:
        files = _per_class(folders, _writer(form, units, first_tag), classes, to, sources)
    else:
        made = sweep.table(folders, table or ("classes" if len(sources) == 1 else "runs"), classes or None)
        _cautions(folders, table, made)
        content = formats.WRITERS[form](made)
        if to is None:
            click.echo(content, nl=False)
            return
        files = [_write(to, content.encode(), folders, sources)]
    if as_json:
        click.echo(json.dumps({"files": list(map(str, files))}, indent=1))
    else:
        list_files(files)


def _implied_format(to: Path | None, as_json: bool) -> str:
    if to is None:
        return "json" if as_json else "csv"
    if to.suffix.lower() not in SUFFIXES:
        raise InputError(Fault(f"Its format is not clear. Give --format, or end it in {', '.join(SUFFIXES)}.", str(to)))
    return SUFFIXES[to.suffix.lower()]


def _folders(sources: tuple[Path, ...], overrides: tuple[str, ...], out: Path | None) -> list["Artifacts"]:
    from hvf.reporting.artifacts import Artifacts, locate
    from hvf.storage.manifest import MANIFEST

    # A shell's study.out/*/ also finds the folders that hvf keeps beside a sweep's results.
    extras = [
        s for s in sources if s.name in ("cache", "figures", "export") and s.is_dir() and not (s / MANIFEST).exists()
    ]
    folders = []
    for source in [source for source in sources if source not in extras] or sources:
        path, doubt = locate(source, overrides, out)
        stored = Artifacts.at(path)
        folders.append(stored)
        if doubt:
            warn(doubt)
        if stored.result.validated is None:
            warn(f"{path} holds no verdict: a class failed, or not all three stages have run.")
    return folders


def _cautions(folders: list["Artifacts"], table: str | None, made: "ResultTable") -> None:
    """A table has no place for these, and its numbers should not travel without them."""
    from hvf.reporting import forecast_tables, sweep

    doubt = sweep.incomparable(folders)
    if doubt and "log_evidence" in made.columns:
        warn(doubt)
    if not made.rows:
        warn(f"The table '{table}' has no rows for this result. {_NEEDS.get(table or '', '')}".rstrip())
    for stored in folders:
        if table in OF_A_MODEL:
            for name in dict.fromkeys(row["class"].text for row in made.rows):
                _warn_unless_validated(stored, name)
        if table in PREDICTED and stored.prediction:
            for message in forecast_tables.warnings(stored.prediction):
                warn(f"{stored.path}: {message}")


def _warn_unless_validated(stored: "Artifacts", name: str) -> None:
    entry = stored.result.classes.get(name)
    if entry and stored.result.validated is not None and name not in stored.result.validated:
        warn(f"Class '{name}' is not validated in {stored.path}: it is {entry.status}.")


def _write(
    path: Path, content: bytes, folders: list["Artifacts"], sources: tuple[Path, ...], script: bool = False
) -> Path:
    """The user named this file, so it may be replaced, unless a result rests on it or it is a script of their own."""
    from hvf.reporting.protected import check_not_a_users_script, check_replaceable
    from hvf.storage.store import write_atomically

    check_replaceable(path, folders, sources)
    try:
        if script:
            check_not_a_users_script(path)
        if path.exists() and not path.is_file():  # a pipe or a device must be written to, and never replaced
            path.write_bytes(content)
        else:
            write_atomically(path.resolve(), content)
    except (IsADirectoryError, NotADirectoryError, FileExistsError, PermissionError) as error:
        raise InputError(Fault(f"Cannot write this file: {error.strerror}. Give another --to.", str(path))) from None
    return path


def _writer(form: str, units: str | None, first_tag: int | None) -> "Writer":
    from hvf.reporting import samples
    from hvf.reporting.modal_data import modal_data
    from hvf.reporting.opensees.export import materials, read_units

    if form == "modes":
        return modal_data
    if form in SAMPLES:
        return samples.WRITERS[form]
    return partial(materials, form=form, units=read_units(units) if units else None, first_tag=first_tag or 1)


def _per_class(
    folders: list["Artifacts"], writer: "Writer", classes: tuple[str, ...], to: Path | None, sources: tuple[Path, ...]
) -> list[Path]:
    """Of the classes named, or else those that reached stage 3."""
    from hvf.reporting.text import file_name
    from hvf.results import wording
    from hvf.storage.folder import opened

    chosen = []
    for stored in folders:
        judged = stored.result.validated or stored.featured or stored.result.ranked[:1]
        chosen += [(stored, name) for name in dict.fromkeys(classes or judged)]
    if to and len(chosen) > 1:
        names = wording.listed([name for _, name in chosen])
        message = f"One file holds one class, but there are {names}. Give one --class, or drop --to."
        raise InputError(Fault(message, str(to)))
    made = [writer(stored, name) for stored, name in chosen]
    files = []
    for (stored, name), exported in zip(chosen, made, strict=True):
        contents = exported.contents
        if to:
            for end, content in contents.items():
                path = to if len(contents) == 1 else Path(f"{to}{end}")
                files.append(_write(path, content, folders, sources, script=SUFFIXES.get(end) in SCRIPTS))
        else:
            with opened(stored.path) as folder:
                files += [folder.write(f"export/{file_name(name)}{end}", content) for end, content in contents.items()]
            tell_of(folder)
        _warn_unless_validated(stored, name)
        for caution in exported.cautions:
            warn(caution)
    return files
