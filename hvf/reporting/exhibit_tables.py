"""The tables of `hvf export` that need a model: those of cyclic tests, and of a structure's modes."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from hvf.errors import Fault, InputError
from hvf.likelihood.problem import ModelClass
from hvf.reporting import vibration
from hvf.reporting.artifacts import Artifacts
from hvf.reporting.best_model import NotSimulated
from hvf.reporting.cyclic import tables
from hvf.reporting.cyclic.measures import cyclic_tests
from hvf.reporting.exhibits import CalibratedModes, CyclicTest
from hvf.reporting.resolved import StudyGone, run_of
from hvf.results import found
from hvf.results.table import ResultTable
from hvf.stages.run import Run
from hvf.storage.folder import opened

T = TypeVar("T", CyclicTest, CalibratedModes)

NAMES = (*tables.BY_NAME, *vibration.BY_NAME)


def table(stored: Artifacts, kind: str, names: Sequence[str] | None) -> ResultTable:
    """Of the classes named, or else of those that have a section in the report."""
    names = list(dict.fromkeys(names or stored.featured))
    for name in names:
        stored.check_fitted(name)
    if kind in found.BY_NAME and any(found.modes_of(stored.result.classes[name]) for name in names):
        return found.BY_NAME[kind](stored.result, names)
    exhibits = stored.exhibits()
    if exhibits and exhibits.troubles:
        exhibits = None
    if kind in tables.BY_NAME:
        tests = _each(stored, names, exhibits.cyclic if exhibits else {}, lambda run, c: cyclic_tests(run, stored, c))
        return tables.BY_NAME[kind](tests)
    modes = _each(stored, names, exhibits.modes if exhibits else {}, lambda _, c: vibration.calibrated_modes(stored, c))
    return vibration.BY_NAME[kind](modes)


def _each(
    stored: Artifacts, names: list[str], known: dict[str, list[T]], make: Callable[[Run, ModelClass], Iterable[T]]
) -> list[T]:
    """What the report did not store is simulated."""
    found = dict(known)
    missing = [name for name in names if name not in found]
    if missing:
        try:
            with opened(stored.path), run_of(stored) as run:
                found |= {each.name: list(make(run, each)) for each in run.study.classes if each.name in missing}
        except StudyGone as gone:
            cause = f"The run stored no such table of '{missing[0]}', and its study cannot give it, as {gone}"
            raise InputError(Fault(f"{cause} Restore the study's files, or run it again.", str(stored.path))) from None
        except NotSimulated as error:
            raise InputError(Fault(f"{error} Name another --class.", str(stored.path))) from None
    return [item for name in names for item in found[name]]
