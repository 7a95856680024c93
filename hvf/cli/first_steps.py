"""`hvf init` and `hvf schema`."""

import json
import os
import shlex
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from hvf.errors import Fault, InputError, suggest

STUDY_FILE, SCHEMA_FILE = "study.yaml", "hvf.schema.json"
CYCLIC = "cyclic"


def examples() -> dict[str, Path]:
    """A wheel has them inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / "studies" if (package / "studies").is_dir() else package.parent / "studies"
    return {study.parent.name: study.parent for study in sorted(folder.glob("*/study.yaml"))}


def _schema_text() -> str:
    from hvf.study.schema import json_schema

    return json.dumps(json_schema(), indent=1) + "\n"


_EXAMPLES = """\b
Examples:
  hvf init
  hvf init tutorial my-study
  hvf init cyclic wall --data wall.csv
  hvf init cyclic --data test.mat --stroke 1 --stroke-unit mm --force 2 --force-unit kN"""

_FILE = click.Path(path_type=Path)


@click.command(epilog=_EXAMPLES)
@click.argument(
    "example",
    required=False,
    shell_complete=lambda _, __, typed: [name for name in (*examples(), CYCLIC) if name.startswith(typed)],
)
@click.argument("folder", required=False, type=_FILE)
@click.option("--data", multiple=True, type=_FILE, metavar="FILE", help="For `cyclic`: a test to fit. Repeatable.")
@click.option("--holdout", multiple=True, type=_FILE, metavar="FILE", help="A test to predict. Repeatable.")
@click.option("--stroke", metavar="COLUMN", help="A name, or a number from 1 [default: by heading or unit].")
@click.option("--force", metavar="COLUMN", help="Likewise.")
@click.option("--time", metavar="COLUMN", help="Likewise. Without one, laws that need a speed are left out.")
@click.option("--stroke-unit", metavar="UNIT", help="If the file gives none.")
@click.option("--force-unit", metavar="UNIT", help="Likewise.")
@click.option("--time-unit", metavar="UNIT", help="Likewise [default: s].")
@click.option("--variable", metavar="NAME", help="The matrix, sheet or group that holds the columns.")
def init(
    example: str | None, folder: Path | None, data: tuple[Path, ...], holdout: tuple[Path, ...], **said: str | None
) -> None:
    """Copy out an example, or start a study of your own cyclic test."""
    known = examples()
    if example == CYCLIC:
        _start_cyclic(folder or Path(CYCLIC), data, holdout, said)
    elif data or holdout or any(said.values()):
        raise InputError(Fault("These options are for a study of your own test: hvf init cyclic --data FILE."))
    elif example is None:
        _list(known)
    elif example in known:
        _copy(known[example], folder or Path(example))
    else:
        raise InputError(Fault(f"There is no example '{example}'. {suggest(example, [*known, CYCLIC], 'examples')}"))


def _list(known: dict[str, Path]) -> None:
    from hvf.cli.terminal import console, table, text

    listing = table(["Example", "What it is"])
    listing.columns[0].no_wrap = True
    for name, source in known.items():
        listing.add_row(name, text((source / "study.yaml").read_text("utf-8").partition("\n")[0].lstrip("# ")))
    console().print(listing)
    console().print("\nCopy one out with: hvf init EXAMPLE [FOLDER]")
    console().print("Try every hysteresis law on your own test with: hvf init cyclic [FOLDER] --data FILE")


def _say(message: str) -> None:
    from hvf.cli.terminal import console, text

    console().print(text(message), soft_wrap=True)


def _check_free(folder: Path, names: Iterable[str]) -> None:
    files_in_the_way = [path for path in (folder, *folder.parents) if path.is_file()]
    taken = [folder / name for name in sorted(names) if os.path.lexists(folder / name)]
    in_the_way = [*files_in_the_way, *taken]
    if in_the_way:
        raise InputError(Fault("This exists, and nothing was written. Name another folder.", str(in_the_way[0])))


def _write_study(folder: Path, content: str) -> Path:
    """With the schema beside it, so that an editor can check it."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / SCHEMA_FILE).write_text(_schema_text(), "utf-8")
    study = folder / STUDY_FILE
    study.write_text(f"# yaml-language-server: $schema={SCHEMA_FILE}\n{content}", "utf-8")
    return study


def _copy(source: Path, folder: Path) -> None:
    skipped = shutil.ignore_patterns("*.out", "__pycache__")
    names = [path.name for path in source.iterdir()]
    _check_free(folder, {*names, SCHEMA_FILE} - skipped(source, names))
    shutil.copytree(source, folder, ignore=skipped, dirs_exist_ok=True, copy_function=shutil.copyfile)
    study = _write_study(folder, (source / STUDY_FILE).read_text("utf-8"))
    _say(f"Copied {source.name}. Next: hvf run {shlex.quote(str(study))}")


def _start_cyclic(folder: Path, data: Sequence[Path], holdout: Sequence[Path], said: dict[str, str | None]) -> None:
    from hvf.study import load_study
    from hvf.study.rivals.reading import Columns, Named
    from hvf.study.rivals.writing import draft

    if not data:
        raise InputError(Fault("Name the file with the test's stroke and force: hvf init cyclic --data FILE."))
    _check_free(folder, [STUDY_FILE, SCHEMA_FILE])
    stroke, force, time = (Named(said[role], said[f"{role}_unit"]) for role in ("stroke", "force", "time"))
    made = draft(data, holdout, Columns(stroke, force, time, said["variable"]), folder)
    study = _write_study(folder, made.text)
    _say(f"Wrote {study}.")
    for remark in made.remarks:
        _say(remark)
    try:
        laws = len(load_study(study).classes)
    except InputError:
        _say("It cannot run until you fix this, in the study or in the data:")
        raise
    _say(f"It tries {laws} laws. Review its priors, and then: hvf run {shlex.quote(str(study))}")


@click.command(epilog=f"\b\nExample:\n  hvf schema > {SCHEMA_FILE}")
def schema() -> None:
    """Print the JSON Schema of a study, for editors."""
    click.echo(_schema_text(), nl=False)
