"""Writes the report into a result folder, unless the one there is up to date."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from hvf.reporting.artifacts import Artifacts
from hvf.reporting.exhibits import Exhibits, packed
from hvf.reporting.gather import gather
from hvf.reporting.resolved import StudyGone, run_of
from hvf.stages.run import Run
from hvf.storage.folder import Folder, opened
from hvf.storage.manifest import EXHIBITS, PAGE, sha256
from hvf.storage.store import to_json


@dataclass(frozen=True)
class Written:
    """``troubles`` say what could not be shown, and what became of files that someone had changed."""

    page: Path
    figures: list[Path] = field(default_factory=list)
    troubles: list[str] = field(default_factory=list)


def _code() -> str:
    """A digest of the code that draws and words a report."""
    package = Path(__file__).parent.parent
    sources = [path for part in ("reporting", "results") for path in sorted((package / part).rglob("*"))]
    return sha256(b"".join(path.read_bytes() for path in sources if path.suffix in (".py", ".html", ".css")))[:32]


def _last_line(stored: Artifacts) -> str:
    """The page ends with a digest of all that it depends on."""
    run = stored.manifest
    facts = [_code(), stored.digest, run.key, run.study, run.set, run.versions]
    prediction = (stored.path / "predict.json").read_bytes() if stored.has("predict.json") else b""
    return f"\n<!-- {sha256(to_json(facts).encode() + prediction)[:32]} -->\n"


def _gathered(folder: Folder, stored: Artifacts, run: Run) -> Exhibits:
    exhibits = msgspec.structs.replace(gather(run, stored), code=_code())
    folder.write(EXHIBITS, packed(exhibits))
    return exhibits


def refresh(folder: Folder, run: Run) -> Written:
    """After a run."""
    folder.check_free([PAGE, EXHIBITS])
    stored, name = Artifacts.at(folder.path), folder.place_for(PAGE)
    exhibits = stored.exhibits() if run.cache and run.cache.reuse else None
    if exhibits and (exhibits.code != _code() or exhibits.troubles):
        exhibits = None
    page = folder.path / name
    if exhibits and stored.has(name) and page.read_bytes().endswith(_last_line(stored).encode()):
        return Written(page)
    folder.remove(name)  # if drawing fails, no report is better than one of an earlier result
    return publish(folder, exhibits or _gathered(folder, stored, run))


def exhibits_from_resolved(folder: Folder) -> Exhibits:
    """Those that are stored. A run with no report stored none, and then the resolved study is simulated for them."""
    stored = Artifacts.at(folder.path)
    exhibits = stored.exhibits()
    if exhibits:
        return exhibits
    try:
        with run_of(stored) as run:
            return _gathered(folder, stored, run)
    except StudyGone as gone:
        trouble = f"Data and predictions are not shown: the run stored none, and its study cannot give them, as {gone}"
        return Exhibits(troubles=[trouble])


def remake(path: Path, formats: Sequence[str], waiting: Callable[[], None]) -> Written:
    """From a result folder alone."""
    Artifacts.at(path)  # before the lock, which would leave a file in a folder that is not hvf's
    with opened(path, waiting) as folder:
        folder.check_free([PAGE])
        written = publish(folder, exhibits_from_resolved(folder), formats)
    return replace(written, troubles=[*folder.notices.values(), *written.troubles])


def publish(folder: Folder, exhibits: Exhibits, formats: Sequence[str] = ()) -> Written:
    from hvf.reporting.page import render

    stored = Artifacts.at(folder.path)
    rendered = render(stored, exhibits, formats)
    stamp = "" if rendered.troubles else _last_line(stored)
    figures = {f"figures/{name}": content for name, content in rendered.figures.items()}
    folder.check_free([PAGE, *figures])
    page = folder.write(PAGE, (rendered.page + stamp).encode())
    return Written(page, [folder.write(name, content) for name, content in figures.items()], rendered.troubles)
