"""Load a study, run its stages, and read the results as arrays."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from hvf.arrays import Array
from hvf.errors import Fault, InputError, suggest
from hvf.reporting.notebook import as_html
from hvf.results import tables, verdict
from hvf.results.document import from_document
from hvf.running.limits import seconds
from hvf.stages.pipeline import STAGES
from hvf.stages.session import executor_for, session
from hvf.stopping import LimitReached
from hvf.storage.manifest import check_intact, read_manifest
from hvf.storage.store import array_key, read_result
from hvf.study import Study, load_study


@dataclass(frozen=True, eq=False)
class Samples:
    """Parameter sets ``values[n, d]`` in SI units, with ``weights`` that sum to 1. ``samples[name]`` is one column.

    Only prior draws have ``unfalsified``.
    """

    names: tuple[str, ...]
    values: Array
    weights: Array
    log_likelihood: Array
    unfalsified: Array | None = None

    def __getitem__(self, name: str) -> Array:
        if name not in self.names:
            raise KeyError(f"{name} is not sampled. {suggest(name, self.names, 'parameters')}")
        return self.values[:, self.names.index(name)]

    def __len__(self) -> int:
        return len(self.values)

    def resampled(self, count: int, seed: int = 0) -> Array:
        """``[count, d]`` sets of equal weight, for tools that take no weights."""
        return self.values[np.random.default_rng(seed).choice(len(self), count, p=self.weights)]


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """``document`` is what `--json` prints. A later run into the same ``folder`` does not change this object."""

    folder: Path
    document: dict[str, Any]
    _archives: Mapping[str, bytes] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        return self.document["complete"]

    @property
    def validated(self) -> list[str] | None:
        """None where there is no verdict: before stage 3, or if the run stopped or a class was not judged."""
        return self.document["validated"] if self.complete else None

    @property
    def classes(self) -> dict[str, dict[str, Any]]:
        return self.document["classes"]

    def draws(self, name: str) -> Samples:
        """Stage 1's draws from a class's prior."""
        parts = ("parameters", "log_likelihood", "unfalsified")
        values, log_likelihood, unfalsified = self._arrays("falsify", name, "prior draws", parts)
        weights = np.full(len(values), 1 / len(values))
        return Samples(self._names(name), values, weights, log_likelihood, unfalsified)

    def posterior(self, name: str) -> Samples:
        """Stage 2's weighted points."""
        parts = self._arrays("select", name, "posterior", ("parameters", "weight", "log_likelihood"))
        return Samples(self._names(name), *parts)

    def _names(self, name: str) -> tuple[str, ...]:
        return tuple(self.classes[name]["parameters"])

    def _arrays(self, stage: str, name: str, what: str, parts: tuple[str, ...]) -> list[Array]:
        if name not in self.classes:
            raise KeyError(f"There is no class {name} in this result. {suggest(name, self.classes, 'classes')}")
        if stage in self._archives:
            with np.load(io.BytesIO(self._archives[stage]), allow_pickle=False) as archive:
                if array_key(name, parts[0]) in archive:
                    return [archive[array_key(name, part)] for part in parts]
        raise KeyError(f"{name} has no {what}: it is {self.classes[name]['status']} after {self.document['stage']}.")

    def __repr__(self) -> str:
        return "\n".join(self._sentences())

    def _repr_html_(self) -> str:
        result = from_document(self.document)
        shown = [("Classes", tables.classes(result).without("detail")), ("Present", tables.inclusion(result))]
        for name in (result.validated or [])[:1]:
            shown.append((f"Parameters of {name}", tables.parameters(result, [name]).without("class")))
        return as_html(self._sentences(), shown)

    def _sentences(self) -> list[str]:
        result = from_document(self.document)
        return [*verdict.sentences(result), *(f"Warning: {line}" for line in verdict.warnings(result))]


def load(path: str | Path, set: Mapping[str, Any] | None = None) -> Study:
    """Read and check a study, without running any of its code. ``set`` is as `--set`: ``{"falsify.phi": 0.9}``.

    Raises `InputError` with every fault that it finds.
    """
    settings = [f"{key}={_typed(key, value)}" for key, value in (set or {}).items()]
    return load_study(path, settings)


def as_study(study: Study | str | Path) -> Study:
    return study if isinstance(study, Study) else load(study)


def _typed(key: str, value: Any) -> str:
    """JSON is YAML too. A number that is not finite stays one, where JSON's null would remove the key."""
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False, default=_as_builtin)
    except (TypeError, ValueError) as error:
        raise InputError(Fault(f"A study cannot hold this value: {error}.", "set", key=key)) from None


def _as_builtin(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return str(value)
    raise TypeError(f"it is a {type(value).__name__}")


def run(
    study: Study | str | Path,
    stage: str = "postcheck",
    *,
    out: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    max_time: float | str | None = None,
    max_evaluations: int | None = None,
    force: bool = False,
) -> Result:
    """Bring the stages up to ``stage`` up to date, with the same options, folder and cache as the commands."""
    _check_stage(stage)
    for name, count in (("jobs", jobs), ("max_evaluations", max_evaluations)):
        if count is not None and count < 1:
            raise ValueError(f"{name} must be 1 or more.")
    study = as_study(study)
    executor = executor_for(jobs, scheduler, None if max_time is None else seconds(max_time), max_evaluations)
    with session(study, executor, None if out is None else Path(out), force) as current:
        try:
            current.advance(stage)
        except LimitReached as limit:
            current.stopped(stage, limit)
        return read(current.folder.path, stage)


def read(folder: str | Path, stage: str | None = None) -> Result:
    """The result of ``stage`` in a result folder, or else of the last stage that is there."""
    folder = Path(folder)
    stage = stage or next((name for name in reversed(STAGES) if (folder / f"{name}.json").is_file()), STAGES[-1])
    _check_stage(stage)
    check_intact(folder, read_manifest(folder))
    document = read_result(folder / f"{stage}.json")
    with_samples = ["falsify"] if stage == "falsify" else ["falsify", "select"]
    paths = {name: folder / f"{name}.npz" for name in with_samples}
    return Result(folder, document, {name: path.read_bytes() for name, path in paths.items() if path.is_file()})


def _check_stage(stage: str) -> None:
    if stage not in STAGES:
        raise ValueError(f"{stage!r} is not a stage. {suggest(stage, STAGES, 'stages')}")
