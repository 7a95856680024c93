"""HDF5 files, by h5py. MAT files of version 7.3 are HDF5 with MATLAB's own conventions."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from hvf.data.files import MAX_COLUMNS, MAX_ORDER, MAX_VALUES, DataFile, Unreadable, library, within
from hvf.data.variables import Variable
from hvf.errors import clip

_STEPS = ("dt", "delta_t", "time_step", "sampling_interval", "sample_interval")
_RATES = ("fs", "sample_rate", "sampling_rate", "sampling_frequency")
_NUMERIC = ("double", "single", "logical", "int", "uint")


def variables(file: DataFile) -> list[Variable]:
    with _opened(file) as opened:
        names: list[str] = []
        # This follows hard links only, so it neither loops nor opens other files.
        opened.visit(names.append)
        nodes = [(name, opened[name]) for name in names if not name.startswith("#")]
        sparse = {node.name for _, node in nodes if "MATLAB_sparse" in node.attrs}
        matlab = any("MATLAB_class" in node.attrs for _, node in nodes)
        nodes = [(name.replace("/", ".") if matlab else name, n) for name, n in nodes if n.parent.name not in sparse]
        return [variable for name, node in nodes for variable in _describe(file, name, node, matlab)]


def _opened(file: DataFile) -> Any:
    return library("h5py", "hdf5").File(file.path if file.content is None else file.open(), "r")


def _describe(file: DataFile, name: str, node: Any, matlab: bool) -> Iterator[Variable]:
    stated = _attributes(node)
    if "matlab_sparse" in stated:
        yield Variable(name, (int(stated["matlab_sparse"]), len(node["jc"]) - 1), partial(_sparse, file, node.name))
    elif not _is_dataset(node) or node.shape is None or stated.get("matlab_empty"):
        return
    elif not matlab:
        unit = _text(file, stated.get("units") or stated.get("unit") or "") or None
        for field in node.dtype.names or [None]:
            kind = node.dtype[field] if field else node.dtype
            if kind.base.kind in "biufc":
                load = partial(_dense, file, node.name, field, False)
                yield Variable(f"{name}.{field}" if field else name, node.shape + kind.shape, load, unit, _step(node))
    elif _text(file, stated.get("matlab_class")).startswith(_NUMERIC):
        yield Variable(name, node.shape[::-1], partial(_dense, file, node.name, None, True))
    elif node.dtype.kind == "O" and node.size <= MAX_COLUMNS:
        for number, reference in enumerate(node[()].ravel(), 1):
            item = node.file[reference]
            label = f"{name}{{{number}}}" if "matlab_class" in stated else f"({number}).".join(name.rsplit(".", 1))
            # Cells within cells are left out, as references may form a loop.
            if not (_is_dataset(item) and item.dtype.kind == "O"):
                yield from _describe(file, label, item, True)


def _is_dataset(node: Any) -> bool:
    return isinstance(node, library("h5py", "hdf5").Dataset)


def _attributes(node: Any) -> dict[str, Any]:
    """The attributes that are single numbers or texts, by lower-case name."""
    values = {key.lower(): np.asarray(node.attrs[key]) for key in node.attrs}
    return {key: value.item() for key, value in values.items() if value.size == 1}


def _text(file: DataFile, value: Any) -> str:
    """h5py gives text of fixed length as bytes, and other text as UTF-8 with the bytes that do not fit escaped."""
    return file.decode(value if isinstance(value, bytes) else str(value).encode(errors="surrogateescape"))


def _step(node: Any) -> float | None:
    """The time step that a dataset states, or else its group."""
    for stated in (_attributes(node), _attributes(node.parent)):
        for key in _STEPS + _RATES:
            value = stated.get(key)
            if isinstance(value, int | float) and 0 < value < math.inf:
                return float(value) if key in _STEPS else 1 / value
    return None


def _values(node: Any) -> Any:
    within(node.size * node.dtype.itemsize, 8 * MAX_VALUES, f"bytes in '{clip(node.name)}'")
    if node.external or node.is_virtual:
        raise Unreadable(f"The values of '{clip(node.name)}' are kept in other files. Save them in this one.")
    if node.size and not node.id.get_storage_size():
        raise Unreadable(f"'{clip(node.name)}' was made but never written. Export the file again.")
    return np.asarray(node[()])


def _dense(file: DataFile, name: str, field: str | None, matlab: bool) -> Any:
    with _opened(file) as opened:
        values, stated = _values(opened[name]), _attributes(opened[name])
    if matlab:
        return _complex(values).T
    values = values[field] if field else values
    # netCDF packs its values into integers, and marks those that are missing.
    values = np.where(values == stated.get("_fillvalue", np.nan), np.nan, values * 1.0)
    return values * np.float64(stated.get("scale_factor", 1)) + np.float64(stated.get("add_offset", 0))


def _sparse(file: DataFile, name: str) -> Any:
    from scipy.sparse import csc_array

    with _opened(file) as opened:
        node = opened[name]
        starts = _values(node["jc"]).astype(int)
        shape = int(node.attrs["MATLAB_sparse"]), len(starts) - 1
        within(max(shape), MAX_ORDER, "rows")
        if "data" not in node:
            return csc_array(shape)
        return csc_array((_complex(_values(node["data"])), _values(node["ir"]).astype(int), starts), shape=shape)


def _complex(values: Any) -> Any:
    return values["real"] + 1j * values["imag"] if values.dtype.names else values
