"""The `python` kind: a function of the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hvf.models.external.files import File, unpack
from hvf.models.external.outputs import Wanted
from hvf.models.external.reads import Read, Reads, has_changed
from hvf.models.external.solver import Case, Given, Outcome, Solver
from hvf.models.external.worker import Failed, Lost, Worker

MOST_SETS = 128
"""In one call of a vectorised function."""


@dataclass(frozen=True)
class Function(Solver):
    """``code`` has its module and then those that it imports. ``data`` is copied into each call's folder.

    It is imported from its ``home`` where that has these very files, and otherwise from a copy of them.
    """

    name: str
    code: tuple[File, ...]
    data: tuple[File, ...]
    vectorised: bool
    home: Path = field(compare=False)

    @property
    def group(self) -> int:
        return MOST_SETS if self.vectorised else 1

    @property
    def purpose(self) -> object:
        return self.name, self.code, self.data, self.home

    def knows_times(self, output: str) -> bool:
        return True

    def prepare(self, worker: Worker, timeout: float) -> None:
        super().prepare(worker, timeout)
        home, files = self.home, self.code + self.data
        if not all(file.is_in(home) for file in files):
            home = worker.scratch / "code"
            unpack(files, home)
        worker.hidden.append(home)
        module = self.code[0]
        worker.ask("load", str(home / module.name), module.content, self.name, str(worker.scratch), timeout=timeout)

    def reads(self, worker: Worker) -> Reads:
        try:
            return worker.log.reads(self.home, self.code + self.data)
        except FileNotFoundError:
            worker.fit = False
            raise Lost("Its worker was killed.") from None

    def changed(self, files: Sequence[Read]) -> list[Read]:
        return [file for file in files if has_changed(file, self.home)]

    def paths(self, files: Sequence[Read]) -> set[Path]:
        return {Path(place) for file in files if file.kind == "file" for place in file.places(self.home)}

    def solve(self, worker: Worker, case: Case, wanted: tuple[Wanted, ...], timeout: float | None) -> list[Outcome]:
        parameters = case.parameters if self.vectorised else {n: float(v[0]) for n, v in case.parameters.items()}
        with worker.folder() as folder:
            unpack(self.data, folder)
            given: Given = worker.ask("call", str(folder), parameters, self._record(case), timeout=timeout)
            if not self.vectorised:
                return [self.taken(given, wanted)]
            for name, (time, values) in given.items():
                times_fit = time is None or time.shape[:-1] in ((), (case.count,))
                if values.shape[:1] != (case.count,) or not times_fit:
                    raise Failed(f"'{name}' has the shape {values.shape}, but a row per parameter set is needed.")
            return [self._row(given, wanted, row) for row in range(case.count)]

    def _row(self, given: Given, wanted: tuple[Wanted, ...], row: int) -> Outcome:
        own = {n: (t if t is None or t.ndim == 1 else t[row], values[row]) for n, (t, values) in given.items()}
        try:
            return self.taken(own, wanted)
        except Failed as error:
            return error

    def _record(self, case: Case) -> dict[str, Any]:
        record = case.record
        inputs = {
            name: {
                "time": case.input_times(name) if self.vectorised else case.input_times(name).ravel(),
                "values": signal.values,
                "interpolation": signal.interpolation,
            }
            for name, signal in record.inputs.items()
        }
        return {"name": record.name, "start": record.start, "inputs": inputs, "times": dict(record.times)}
