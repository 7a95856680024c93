"""A result folder, read back."""

import zipfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from hvf.arrays import Array
from hvf.errors import Fault, InputError
from hvf.prediction.document import Forecast, read_forecast
from hvf.reporting.exhibits import Exhibits, unpacked
from hvf.results.document import Document, digest, from_document
from hvf.results.result import FINALISTS, Status, StudyResult
from hvf.stages.pipeline import STAGES
from hvf.storage.folder import default_folders
from hvf.storage.manifest import EXHIBITS, MANIFEST, RESOLVED, Manifest, check_intact, damaged, read_manifest
from hvf.storage.store import array_key, read_result
from hvf.study import load_study

MOST_FEATURED = 3


class Posterior(NamedTuple):
    """Weighted points ``values[n, d]``, in SI units."""

    values: Array
    weights: Array


@dataclass(frozen=True, eq=False)
class Artifacts:
    path: Path
    manifest: Manifest
    _archives: dict[str, dict[str, Array]] = field(default_factory=dict)

    @staticmethod
    def at(path: Path) -> "Artifacts":
        """Raises `InputError` unless it holds a result, just as hvf wrote it."""
        found = Artifacts(path, read_manifest(path))
        check_intact(path, found.manifest)
        if not found._stages:
            message = "There is no result of hvf here. Run the study first, with hvf run, and let it finish."
            raise InputError(Fault(message, str(path)))
        return found

    def has(self, name: str) -> bool:
        return name in self.manifest.written and (self.path / name).is_file()

    def _document(self, name: str) -> Document:
        found = read_result(self.path / name)
        if not isinstance(found.get("classes"), dict):
            raise damaged(self.path / name)
        return found

    @cached_property
    def _stages(self) -> dict[str, Document]:
        """Of the stages that have ended, by file. One that was stopped has no classes."""
        names = [f"{stage}.json" for stage in STAGES]
        found = ((name, self._document(name)) for name in names if self.has(name))
        return dict(takewhile(lambda named: named[1]["classes"], found))

    def _typed(self, name: str) -> StudyResult:
        try:
            return from_document(self._stages[name])
        except (KeyError, msgspec.ValidationError):
            raise damaged(self.path / name) from None

    @cached_property
    def result(self) -> StudyResult:
        return self._typed(list(self._stages)[-1])

    @cached_property
    def screening(self) -> StudyResult:
        return self._typed("falsify.json")

    @cached_property
    def digest(self) -> str:
        return digest(list(self._stages.values())[-1])

    @cached_property
    def prediction(self) -> Forecast | None:
        """The last one that was made from this very result."""
        if not self.has("predict.json"):
            return None
        try:
            found = read_forecast(self._document("predict.json"))
        except msgspec.ValidationError:
            raise damaged(self.path / "predict.json") from None
        return found if found.result == self.digest else None

    @cached_property
    def resolved(self) -> str:
        return (self.path / RESOLVED).read_text(encoding="utf-8", errors="replace") if self.has(RESOLVED) else ""

    def archive(self, name: str) -> dict[str, Array]:
        if name not in self._archives:
            try:
                with np.load(self.path / name, allow_pickle=False) as stored:
                    self._archives[name] = dict(stored)
            except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile):
                raise damaged(self.path / name) from None
        return self._archives[name]

    def array(self, stage: str, *path: str) -> Array | None:
        return self.archive(f"{stage}.npz").get(array_key(*path))

    def posterior(self, name: str) -> Posterior | None:
        """A class's, if stage 2 weighed it."""
        if self.result.classes[name].log_evidence is None:
            return None
        values, weights = (self.array("select", name, part) for part in ("parameters", "weight"))
        if values is None or weights is None:
            raise damaged(self.path / "select.npz")
        return Posterior(values, weights)

    def check_fitted(self, name: str) -> None:
        """Raises `InputError` if the class has no best model."""
        if self.result.classes[name].channels is None:
            message = f"Class '{name}' could not be simulated, so it has no best model. Name another."
            raise InputError(Fault(message, str(self.path)))

    @cached_property
    def featured(self) -> list[str]:
        """The classes that get figures of their own: those that reached stage 3, or else the best."""
        result = self.result
        fitted = [name for name in result.ranked if result.classes[name].status is not Status.FAILED]
        return (result.with_status(*FINALISTS) or fitted[:1])[:MOST_FEATURED]

    def exhibits(self) -> Exhibits | None:
        """Those that were stored for this very result, or None."""
        if not self.has(EXHIBITS):
            return None
        try:
            found = unpacked(self.archive(EXHIBITS))
        except (InputError, KeyError, ValueError, TypeError):
            return None
        return found if found.result == self.digest else None


def locate(source: Path, overrides: Sequence[str] = (), out: Path | None = None) -> tuple[Path, str | None]:
    """The result folder of a study, or the folder itself; and a doubt about it, if there is one.

    A study that has changed since its run is refused, since the old verdict would pass for its own.
    """
    if source.is_dir():
        if overrides or out:
            message = "This is a result folder, and --out and --set only say where a study's results are. Drop them."
            raise InputError(Fault(message, str(source)))
        return source, None
    if not source.is_file():
        raise InputError(Fault("There is no such study or result folder. Check the path.", str(source)))
    if source.name in (MANIFEST, RESOLVED) and not (overrides or out) and (source.parent / MANIFEST).exists():
        return source.parent, None
    path = default_folders(source, overrides, out)[0]
    stored = Artifacts.at(path)
    try:
        study = load_study(source, overrides)
    except InputError as error:
        return path, f"{source} no longer loads, so it may differ from the study that was run. {error.faults[0]}"
    if study.resolved(path) != stored.resolved or dict(study.files) != stored.manifest.files:
        message = f"This study or its data differ from what was run. Run it again, or name {path} for the old result."
        raise InputError(Fault(message, str(source)))
    return path, None
