"""A class's samples in other tools' formats: CSV, netCDF for ArviZ, and PolyChord's text files for anesthetic."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hvf.arrays import Array
from hvf.errors import Fault, InputError, visible
from hvf.inference.sample import effective_size, resample
from hvf.reporting.artifacts import Artifacts, Posterior
from hvf.reporting.text import spreadsheet

LEAST_DRAWS, MOST_DRAWS = 100, 10_000
IMPOSSIBLE, WILD = -1e29, -1e28
"""anesthetic drops a point under −1e30, and its share of the prior too. So a failed simulation is written with the
first log-likelihood, and any that is under the second is squeezed in between, in its order."""


@dataclass(frozen=True)
class Exported:
    """The ``contents`` of a class's files, by what follows the root of their names."""

    contents: Mapping[str, bytes]
    cautions: Sequence[str] = ()


def _columns(names: Iterable[str], reserved: set[str]) -> list[str]:
    """Names that both tools can hold: `k[record 1]` is `k_record_1`, and one that is taken gets an underscore."""
    columns: list[str] = []
    for name in names:
        column = re.sub(r"\W+", "_", name.removesuffix("]"))
        while column in reserved or column in columns:
            column += "_"
        columns.append(column)
    return columns


def _refusal(stored: Artifacts, name: str, message: str) -> InputError:
    return InputError(Fault(f"Class '{name}' {message}", str(stored.path)))


def _checked(stored: Artifacts, name: str) -> Posterior:
    posterior = stored.posterior(name)
    if posterior is None:
        fix = "Name another, or run the study with --set select.classes=all."
        raise _refusal(stored, name, f"was not weighed in stage 2, so it has no posterior. {fix}")
    if not posterior.values.size:
        raise _refusal(stored, name, "has no uncertain parameter, so it has no posterior. Name another.")
    return posterior


def _equal_rows(weights: Array) -> Array:
    """As many rows as the weighted points are worth, shuffled so that any part of them is a fair sample too."""
    count = int(np.clip(effective_size(weights), LEAST_DRAWS, MOST_DRAWS))
    return np.random.default_rng(0).permutation(resample(weights, count))


def draws(stored: Artifacts, name: str) -> Exported:
    """Equally likely rows, under headings with their SI units."""
    values, weights = _checked(stored, name)
    sampled = stored.result.classes[name].sampled
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(spreadsheet(f"{key} ({each.unit})" if each.unit else key) for key, each in sampled.items())
    writer.writerows(values[_equal_rows(weights)].tolist())
    return Exported({".draws.csv": text.getvalue().encode()})


def netcdf(stored: Artifacts, name: str) -> Exported:
    """ArviZ knows no weights."""
    try:
        import h5netcdf
        import h5py  # noqa: F401
    except ImportError:
        raise InputError(Fault("netCDF needs h5netcdf and h5py. Install them: pip install h5netcdf h5py")) from None
    values, weights = _checked(stored, name)
    entry = stored.result.classes[name]
    rows = _equal_rows(weights)
    prior, log_likelihood = stored.array("falsify", name, "parameters"), stored.array("select", name, "log_likelihood")
    assert prior is not None and log_likelihood is not None
    columns = _columns(entry.sampled, {"chain", "draw"})
    attributes = {
        column: {"long_name": visible(key), "units": parameter.unit}
        for column, (key, parameter) in zip(columns, entry.sampled.items(), strict=True)
    }
    groups = {
        "posterior": dict(zip(columns, values[rows].T, strict=True)),
        "prior": dict(zip(columns, prior.T, strict=True)),
        "sample_stats": {"total_log_likelihood": log_likelihood[rows]},
    }
    facts = {
        "inference_library": "hvf",
        "inference_library_version": stored.result.hvf_version,
        "model_class": visible(name),
        "status": entry.status.value,
        "log_evidence": entry.log_evidence,
        "log_evidence_error": entry.log_evidence_error,
    }
    buffer = io.BytesIO()
    with h5netcdf.File(buffer, "w") as file:
        for title, variables in groups.items():
            group, size = file.create_group(title), len(next(iter(variables.values())))
            group.dimensions = {"chain": 1, "draw": size}
            group.attrs.update(facts)
            group.create_variable("chain", ("chain",), data=np.arange(1))
            group.create_variable("draw", ("draw",), data=np.arange(size))
            for column, data in variables.items():
                variable = group.create_variable(column, ("chain", "draw"), data=data[None])
                variable.attrs.update({key: text for key, text in attributes.get(column, {}).items() if text})
    return Exported({".nc": buffer.getvalue()})


def anesthetic(stored: Artifacts, name: str) -> Exported:
    _checked(stored, name)
    entry = stored.result.classes[name]
    run = stored.array("select", name, "nested")
    if run is None:
        fix = "Run the study with --set select.method=nested, or export netcdf."
        raise _refusal(stored, name, f"was weighed by the method '{entry.evidence_method}', with no nested run. {fix}")
    run = run.copy()
    log_likelihood, birth = run[:, -2], run[:, -1]
    for column in (log_likelihood, birth):
        wild = np.isfinite(column) & (column < WILD)
        column[wild] = WILD * (1 + np.log10(column[wild] / WILD) / 100)
    # Points drawn just after the failed ones were removed were born at −inf too, but are no draws from the prior.
    # They are distributed as the prior draws that ran, so it does not matter which of those are taken for them.
    extra = int(np.isneginf(birth).sum()) - (entry.draws or 0)
    alike = np.flatnonzero(np.isneginf(birth) & np.isfinite(log_likelihood))
    birth[np.random.default_rng(0).permutation(alike)[: max(extra, 0)]] = IMPOSSIBLE
    log_likelihood[np.isneginf(log_likelihood)] = IMPOSSIBLE
    buffer = io.BytesIO()
    np.savetxt(buffer, run, "%.17g")
    columns = _columns(entry.sampled, {"logL", "logL_birth", "nlive", "weights"})
    labels = (column.replace("_", r"\_") for column in columns)
    names = "".join(f"{column} \\mathrm{{{label}}}\n" for column, label in zip(columns, labels, strict=True))
    return Exported({"_dead-birth.txt": buffer.getvalue(), ".paramnames": names.encode()})


WRITERS = {"draws": draws, "netcdf": netcdf, "anesthetic": anesthetic}
