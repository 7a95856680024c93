"""`hvf init` and `hvf schema`."""

import json
import shlex
import shutil
from pathlib import Path

import click

from hvf.errors import Fault, InputError, suggest

SCHEMA_FILE = "hvf.schema.json"


def examples() -> dict[str, Path]:
    """A wheel has them inside the package, and a checkout beside it."""
    package = Path(__file__).parent.parent
    folder = package / "studies" if (package / "studies").is_dir() else package.parent / "studies"
    return {study.parent.name: study.parent for study in sorted(folder.glob("*/study.yaml"))}


def _schema_text() -> str:
    from hvf.study.schema import json_schema

    return json.dumps(json_schema(), indent=1) + "\n"


@click.command(epilog="\b\nExamples:\n  hvf init\n  hvf init tutorial my-study")
@click.argument(
    "example", required=False, shell_complete=lambda _, __, typed: [n for n in examples() if n.startswith(typed)]
)
@click.argument("folder", required=False, type=click.Path(path_type=Path))
def init(example: str | None, folder: Path | None) -> None:
    """List the shipped examples, or copy one out with its data."""
    from hvf.cli.terminal import console, table, text

    known = examples()
    if example is None:
        listing = table(["Example", "What it is"])
        listing.columns[0].no_wrap = True
        for name, source in known.items():
            listing.add_row(name, text((source / "study.yaml").read_text("utf-8").partition("\n")[0].lstrip("# ")))
        console().print(listing)
        console().print("\nCopy one out with: hvf init EXAMPLE [FOLDER]")
        return
    if example not in known:
        raise InputError(Fault(f"There is no example '{example}'. {suggest(example, known, 'examples')}"))
    source, folder = known[example], folder or Path(example)
    skipped = shutil.ignore_patterns("*.out", "__pycache__")
    names = [path.name for path in source.iterdir()]
    for taken in (folder / name for name in {*names, SCHEMA_FILE} - skipped(source, names)):
        if taken.exists() or folder.is_file():
            raise InputError(
                Fault(
                    "This exists, and nothing was copied. Name another folder.",
                    str(taken if taken.exists() else folder),
                )
            )
    shutil.copytree(source, folder, ignore=skipped, dirs_exist_ok=True, copy_function=shutil.copyfile)
    (folder / SCHEMA_FILE).write_text(_schema_text(), "utf-8")
    study = folder / "study.yaml"
    study.write_text(f"# yaml-language-server: $schema={SCHEMA_FILE}\n{study.read_text('utf-8')}", "utf-8")
    console().print(text(f"Copied {example}. Next: hvf run {shlex.quote(str(study))}"), soft_wrap=True)


@click.command(epilog=f"\b\nExample:\n  hvf schema > {SCHEMA_FILE}")
def schema() -> None:
    """Print the JSON Schema of a study, for editors."""
    click.echo(_schema_text(), nl=False)
