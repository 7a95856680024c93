"""NumPy's NPY and NPZ files, and SciPy's sparse NPZ. Pickled objects are never loaded."""

import math
import zipfile
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

from numpy.lib import format as npy_format

from hvf.data.files import MAX_VALUES, Unreadable, check_archive, within
from hvf.data.variables import Variable

_Opener = Callable[[], AbstractContextManager[IO[bytes]]]


def array(path: Path) -> list[Variable]:
    return _some(_describe(path.stem, lambda: path.open("rb"), ""))


def archive(path: Path) -> list[Variable]:
    check_archive(path)
    with zipfile.ZipFile(path) as file:
        names = [name for name in file.namelist() if name.endswith(".npy")]
    found = [v for name in names for v in _describe(name[:-4], partial(_member, path, name), name[:-4] + ".")]
    if {"format.npy", "shape.npy", "data.npy"} <= set(names):
        from scipy.sparse import load_npz

        return [Variable.of(path.stem, load_npz(path))]
    return _some(found)


def _some(found: list[Variable]) -> list[Variable]:
    if not found:
        raise Unreadable("The file has no numeric arrays, and hvf never loads pickled objects. Save plain arrays.")
    return found


def _member(path: Path, name: str) -> IO[bytes]:
    with zipfile.ZipFile(path) as file:
        return file.open(name)


def _describe(name: str, opener: _Opener, prefix: str) -> list[Variable]:
    """The array, or each field of a structured one, from the header alone."""
    with opener() as file:
        old = npy_format.read_magic(file) == (1, 0)
        shape, _, dtype = (npy_format.read_array_header_1_0 if old else npy_format.read_array_header_2_0)(file)
    within(math.prod(shape) * dtype.itemsize, 8 * MAX_VALUES, "bytes in one array")

    @cache
    def load() -> Any:
        with opener() as file:
            return npy_format.read_array(file, allow_pickle=False)

    def field(key: str) -> Any:
        return load()[key]

    if dtype.names and not dtype.hasobject:
        numeric = [key for key in dtype.names if dtype[key].base.kind in "biufc"]
        return [Variable(prefix + key, shape + dtype[key].shape, partial(field, key)) for key in numeric]
    return [Variable(name, shape, load)] if dtype.kind in "biufc" else []
