"""A system's callable machine code: its parts come from the disk cache or the compiler, and are joined by a table."""

import ctypes
import hashlib
import json
import sys
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path

from hvf.kernel import disk, machine
from hvf.kernel.codegen import choose_lanes, generate
from hvf.kernel.driver import driver, reverse_driver
from hvf.kernel.exponential import exponential
from hvf.kernel.layout import BACKWARDS, FORWARDS, LIBRARY
from hvf.kernel.maths import routine
from hvf.kernel.system import System, Variant
from hvf.kernel.treatment import treatment
from hvf.language import expressions, reverse

_ADDRESS, _WHOLE = ctypes.c_void_p, ctypes.c_int64
_SHARED_ARGUMENTS = *[_ADDRESS] * 5, _WHOLE, _ADDRESS, _ADDRESS
_FORWARDS = ctypes.CFUNCTYPE(None, *_SHARED_ARGUMENTS, _ADDRESS, *[_WHOLE] * 7)
_BACKWARDS = ctypes.CFUNCTYPE(None, *_SHARED_ARGUMENTS, *[_WHOLE] * 3, _ADDRESS)
_TREAT = ctypes.CFUNCTYPE(None, _ADDRESS, _ADDRESS)
_MODULES = {"driver": driver, "reverse driver": reverse_driver, "treatment": treatment, "exponential": exponential}


class Kernel:
    """``entry`` is the variant's driver, during which ctypes releases the GIL. Build one kernel at a time."""

    def __init__(self, system: System, variant: Variant) -> None:
        target = machine.host()
        lanes = choose_lanes(target, system)

        def build() -> bytes:
            text, *needs = generate(system, target, variant)
            return json.dumps(needs).encode() + b"\n" + machine.compile_object(str(text), target)

        header, _, code = stored(f"{system.digest} {variant}", build).partition(b"\n")
        slots, routines, operations = json.loads(header)
        self._loaded = machine.load(code, FORWARDS + BACKWARDS if variant.reverses else FORWARDS)
        links = [len(system.parameters), len(system.outputs), len(system.states), *_library(), *self._loaded.addresses]
        links += [0] * (0 if variant.reverses else len(BACKWARDS))
        links += [_shared(name, width).addresses[0] for name, width in routines]
        self.used = time.monotonic()
        self.lanes = lanes
        self.operations: int = operations
        self.scratch: int = slots * lanes
        self.links = (_ADDRESS * len(links))(*links)
        name, signature = ("reverse driver", _BACKWARDS) if variant.reverses else ("driver", _FORWARDS)
        self.entry = signature(_shared(name, lanes).addresses[0])


@cache
def treating(lanes: int) -> Callable[[int, int], None]:
    """The `treatment`."""
    return _TREAT(_shared("treatment", lanes).addresses[0])


@cache
def _shared(name: str, lanes: int) -> machine.Loaded:
    """A driver or a routine. Each is an object of its own, so systems share the cost of it."""
    target = machine.host()

    def build() -> bytes:
        text = _MODULES[name](lanes, target) if name in _MODULES else routine(name, lanes, target)
        return machine.compile_object(text, target)

    return machine.load(stored(f"{name} {lanes}", build), ["entry"])


@cache
def _library() -> list[int | None]:
    library = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
    return [ctypes.cast(library[name], _ADDRESS).value for name in LIBRARY]


def stored(name: str, build: Callable[[], bytes]) -> bytes:
    key = hashlib.blake2b(f"{name} {_toolchain()}".encode(), digest_size=16).hexdigest()
    content = disk.read(key)
    if content is None:
        content = build()
        disk.write(key, content)
    return content


@cache
def _toolchain() -> str:
    """All that object code depends on, besides the system."""
    files = [*sorted(Path(__file__).parent.glob("*.py")), Path(expressions.__file__), Path(reverse.__file__)]
    sources = hashlib.blake2b(b"".join(file.read_bytes() for file in files)).hexdigest()
    return f"{sources} {machine.VERSION} {machine.host()}"
