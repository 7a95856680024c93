"""A solver's saved calls: its outputs, by the solver, the record and the values that it was given.

Nothing else of the study or of hvf is in a key, so every stage, class, prediction and report shares them.
"""

import hashlib
import json
import threading
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import msgspec
import numpy as np

from hvf.models import Status
from hvf.models.external.reads import EVERY_NAME, RECORD_NAME, Read, Reads
from hvf.models.external.solver import Call, Case, External, ExternalSimulator, Solver
from hvf.running.execute import Executor
from hvf.stopping import SolverBroken
from hvf.storage.fingerprint import lasting_fingerprint
from hvf.storage.journal import Journal

CALL_FORMAT = 1
"""Raise it only if what a solver is given, or how its output is read, changes: users then repeat every call."""
CHEAP_BYTES = 1e6
"""Output a second, above which a call is not worth disk beyond the cache's limit."""
_READS = bytes(16)
"""The key of every `Reads` in a journal. A call's entry starts with the digest of its own."""
_DIGEST = 16


def solver_key(model: External) -> str:
    return lasting_fingerprint(CALL_FORMAT, model.solver, model.depends)


def record_key(simulator: ExternalSimulator) -> str:
    inputs = [(name, signal.time, signal.values, signal.interpolation) for name, signal in simulator.inputs.items()]
    wanted = [(each.name, each.times, each.rows, each.total) for each in simulator.wanted]
    return lasting_fingerprint(inputs, simulator.record.start, wanted)


def call_keys(simulator: ExternalSimulator, case: Case, looked_up: tuple[str, ...]) -> list[bytes]:
    """Per set, for a call that ``looked_up`` these names. A noise parameter or the record's name counts only then."""
    of_noise = () if EVERY_NAME in looked_up else simulator.model.of_noise
    names = [name for name in case.parameters if name in looked_up or name not in of_noise]
    record = case.record.name if RECORD_NAME in looked_up else None
    head = json.dumps([looked_up, record, names, list(case.delays)]).encode()
    columns = [*(case.parameters[name] for name in names), *case.delays.values()]
    table = np.column_stack(columns) if columns else np.zeros((case.count, 0))
    return [hashlib.sha256(head + row.tobytes()).digest()[:_DIGEST] for row in table]


class SolverFiles:
    """The files that one solver has read for this run's results, be they new or saved."""

    def __init__(self, solver: Solver, executor: Executor) -> None:
        self._solver, self._executor = solver, executor
        self._lock = threading.Lock()
        self._unchanged: dict[Read, bool] = {}
        self._noted: set[bytes] = set()
        self._read: set[Read] = set()
        self._identities: dict[str, str] = {}

    @property
    def so_far(self) -> Reads:
        with self._lock:
            return Reads(files=tuple(sorted(self._read)))

    @property
    def paths(self) -> set[Path]:
        return self._solver.paths(self.so_far.files)

    def are_unchanged(self, reads: Reads) -> bool:
        """Each file is looked at once in a run, and where the solver runs."""
        with self._lock:
            unknown = [file for file in reads.files if file not in self._unchanged]
            if unknown:
                changed = set(self._executor.beside_solver(_changed, self._solver, unknown))
                self._unchanged.update({file: file not in changed for file in unknown})
            return all(self._unchanged[file] for file in reads.files)

    def note(self, reads: Reads) -> None:
        """A result is about to rest on these. A cluster's machines may well have different builds of a library."""
        with self._lock:
            if reads.digest in self._noted:
                return
            for file in reads.files:
                if file.kind != "library" and self._identities.setdefault(file.path, file.identity) != file.identity:
                    raise SolverBroken(
                        f"{file.path} changed while the solver was using it, so its calls do not belong together. "
                        "Run again. If the solver writes it, have it do so in its working folder."
                    )
            self._noted.add(reads.digest)
            self._read.update(reads.files)
            for file in reads.files:
                self._unchanged.setdefault(file, True)


def _changed(solver: Solver, files: Sequence[Read]) -> list[Read]:
    return solver.changed(files)


class Shelf:
    """The calls of one solver on one record. Only those whose files are unchanged can be found."""

    def __init__(self, journal: Journal | None, files: SolverFiles, lengths: Sequence[int]) -> None:
        self.journal, self.files = journal, files
        self._ends = np.cumsum(lengths)[:-1]
        self._lock = threading.Lock()
        self._written: set[bytes] = set()
        self._valid: dict[bytes, Reads] = {}
        for payload in set(journal.entries(_READS, use=False)) if journal else ():
            reads = msgspec.convert(json.loads(payload), Reads)
            if files.are_unchanged(reads):
                self._valid[reads.digest] = reads

    @property
    def lookups(self) -> set[tuple[str, ...]]:
        """Each set of names that some call here has looked up."""
        with self._lock:
            return {reads.names for reads in self._valid.values()}

    def get(self, key: bytes) -> Call | None:
        for payload in self.journal.entries(key) if self.journal else ():
            reads = self._valid.get(payload[:_DIGEST])
            if reads is None:
                continue
            self.files.note(reads)
            status, content = Status(payload[_DIGEST]), payload[_DIGEST + 1 :]
            if status == Status.OK:
                return Call(status, np.split(np.frombuffer(content, "<f8"), self._ends), "", reads)
            return Call(status, (), json.loads(content), reads)
        return None

    def put(self, key: bytes, call: Call) -> int:
        """Returns the bytes that it took. A lost call is no answer, and is never kept."""
        if self.journal is None or call.status == Status.LOST:
            return 0
        if call.status == Status.OK:
            content = np.concatenate(call.outputs).astype("<f8").tobytes()
        else:
            content = json.dumps(call.complaint).encode()
        reads = call.reads
        with self._lock:
            if self.journal.roll_over():
                self._written.clear()
            if reads.digest not in self._written:  # in each file, as any other may be dropped
                self.journal.put(_READS, json.dumps(asdict(reads)).encode())
                self._written.add(reads.digest)
                self._valid[reads.digest] = reads
            self.journal.put(key, reads.digest + bytes([call.status]) + content)
        return len(content)


class SavedCalls:
    """All that one run has of them. With no ``folder`` nothing is kept, and without ``reuse`` a solver's old calls go.

    Once the run has added ``room`` bytes, it saves only calls that are slow to repeat, and tells ``on_full``.
    """

    def __init__(
        self,
        executor: Executor,
        folder: Path | None = None,
        reuse: bool = True,
        room: int = 0,
        on_full: Callable[[], None] = lambda: None,
    ) -> None:
        self.added = 0
        self._executor, self._folder, self._reuse = executor, folder, reuse
        self._room, self._on_full = room, on_full
        self._added_before = 0
        self._lock = threading.RLock()
        self._files: dict[str, SolverFiles] = {}
        self._shelves: dict[tuple[str, str], Shelf] = {}

    def files(self, model: External) -> SolverFiles:
        key = solver_key(model)
        with self._lock:
            if key not in self._files:
                self._files[key] = SolverFiles(model.solver, self._executor)
                if self._folder and not self._reuse:
                    for path in (self._folder / key).glob("*/*.journal"):
                        path.unlink(missing_ok=True)
            return self._files[key]

    def files_read(self) -> list[Path]:
        with self._lock:
            paths = {path for files in self._files.values() for path in files.paths}
        return sorted(path for path in paths if path.is_file())

    def shelf(self, simulator: ExternalSimulator) -> Shelf:
        place = solver_key(simulator.model), record_key(simulator)
        with self._lock:
            if place not in self._shelves:
                files = self.files(simulator.model)
                journal = Journal(self._folder.joinpath(*place)) if self._folder else None
                self._shelves[place] = Shelf(journal, files, [len(each.times) for each in simulator.wanted])
            return self._shelves[place]

    def keep(self, shelf: Shelf, key: bytes, call: Call, seconds: float) -> None:
        """``seconds`` is what the call took."""
        shelf.files.note(call.reads)
        is_cheap = sum(output.nbytes for output in call.outputs) > CHEAP_BYTES * seconds
        if is_cheap and self.added - self._added_before > self._room:
            self._on_full()
            return
        size = shelf.put(key, call)
        if size:
            with self._lock:
                self.added += size
            self._executor.limits.saved()

    def close(self) -> set[Path]:
        """A stage has ended: free the shelves' memory. Returns the files that it used."""
        with self._lock:
            shelves, self._shelves = self._shelves.values(), {}
            self._added_before = self.added
        return {path for shelf in shelves if shelf.journal for path in shelf.journal.used}
