"""What a child can be asked to do. Each task returns an outcome and its content.

The outcomes: "done"; "failed", for these parameters; "lost", for a cause that may pass; "broken", for any parameters;
"died", with a program's exit code and any more to say; and "disk", with the number of an error in writing.
"""

import errno
import os
import signal
import subprocess
import sys
import traceback
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import ModuleType, SimpleNamespace
from typing import Any

from .reads import EVERY_NAME, RECORD_NAME, Recorder

Reply = tuple[str, Any]

_function: Callable[..., Any]
_recorder: Recorder


class NotInStudy(KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


class Named(dict[str, Any]):
    """A name that the study lacks is a slip in the solver, which no choice of parameters can fix."""

    def __missing__(self, name: str) -> Any:
        raise NotInStudy(f"The study gives no {name!r} here, only: {', '.join(self) or 'nothing'}.")


class Parameters(Named):
    """Notes which of them the function looks at. Any use but to look up one name counts as a look at them all."""

    def __getitem__(self, name: str) -> Any:
        _recorder.look_up(str(name))
        return super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        _recorder.look_up(str(name))
        return super().__contains__(name)

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default  # noqa: SIM401

    def __missing__(self, name: str) -> Any:
        return Named(dict.items(self))[name]

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (list(self.items()),)


def _looking_at_all(method: Callable[..., Any]) -> Callable[..., Any]:
    def noted(*arguments: Any) -> Any:
        _recorder.look_up(EVERY_NAME)
        return method(*arguments)

    return noted


for _method in ("keys", "values", "items", "copy", "pop", "popitem", "setdefault", "__iter__", "__reversed__",
                "__len__", "__repr__", "__eq__", "__ne__", "__or__", "__ror__"):  # fmt: skip
    setattr(Parameters, _method, _looking_at_all(getattr(dict, _method)))


class Record(SimpleNamespace):
    """Notes whether the function learns the record's name."""

    def __getattribute__(self, attribute: str) -> Any:
        if attribute not in ("inputs", "times", "start"):
            _recorder.look_up(RECORD_NAME)
        return super().__getattribute__(attribute)


def ready() -> Reply:
    return "done", None


def load(path: str, source: bytes, name: str, scratch: str) -> Reply:
    """Import the user's function from ``source``, as though from the file ``path``."""
    global _function, _recorder
    import inspect

    import numpy  # noqa: F401  (so that a first call's time limit is not spent on it)

    sys.dont_write_bytecode = True
    sys.argv = [path]
    sys.path.insert(0, os.path.dirname(path))
    module = ModuleType(os.path.splitext(os.path.basename(path))[0])
    module.__file__ = path
    sys.modules.setdefault(module.__name__, module)
    _recorder = Recorder(scratch)
    try:
        exec(compile(source, path, "exec"), module.__dict__)
        _function = getattr(module, name)
        with suppress(ValueError):  # a compiled function may have no signature
            inspect.signature(_function).bind("parameters", "record")
    except BaseException as error:
        return "broken", f"{name}(parameters, record) cannot be loaded: {_told(error)}"
    return "done", None


def call(folder: str, parameters: dict[str, Any], record: dict[str, Any]) -> Reply:
    """The content has, per output, its times (or None) and its values."""
    inputs = Named({name: SimpleNamespace(**fields) for name, fields in record["inputs"].items()})
    wanted = list(record["times"])
    os.chdir(folder)
    _recorder.begin()
    try:
        with warnings.catch_warnings():  # so that what a call prints does not depend on the calls before it
            view = Record(**record | {"inputs": inputs, "times": Named(record["times"])})
            result = _function(Parameters(parameters), view)
        if not isinstance(result, Mapping):
            return "failed", f"It returned {type(result).__name__}, not a dict of outputs."
        if missing := [name for name in wanted if name not in result]:
            return "failed", f"It returned no '{missing[0]}', only: {', '.join(map(str, result)) or 'nothing'}."
        return "done", {name: _output(result[name]) for name in wanted}
    except BaseException as error:
        return _blame(error)
    finally:
        os.chdir(os.path.dirname(folder))
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError):
                stream.flush()


def _output(output: Any) -> tuple[Any, Any]:
    import numpy as np

    def real(numbers: Any) -> Any:
        array = np.ma.filled(numbers.astype(float), np.nan) if np.ma.isMaskedArray(numbers) else np.asarray(numbers)
        return np.array(np.where(array.imag == 0, array.real, np.nan) if np.iscomplexobj(array) else array, float)

    if isinstance(output, tuple) and len(output) == 2 and np.ndim(output[0]):
        return real(output[0]), real(output[1])
    return None, real(output)


def _blame(error: BaseException) -> Reply:
    number = error.errno if isinstance(error, OSError) else None
    if number in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return "disk", number
    if isinstance(error, ImportError | SyntaxError | NotInStudy) or type(error) is NameError:
        return "broken", _told(error)
    passing = MemoryError | KeyboardInterrupt | TimeoutError | ConnectionError | subprocess.TimeoutExpired
    if isinstance(error, passing) or number in (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EAGAIN):
        return "lost", _told(error)
    if isinstance(error, subprocess.CalledProcessError):
        return "died", (error.returncode, _told(error))
    if isinstance(error, FileNotFoundError) and isinstance(error.filename, str) and not os.path.isabs(error.filename):
        return "failed", f"{_told(error)}\nEach call has a fresh folder, which holds the files in `depends`."
    return "failed", _told(error)


def _told(error: BaseException) -> str:
    """The error, and then where in the user's code it arose."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename != __file__]
    places = [f"  {f.filename}:{f.lineno}: {f.line}" for f in frames[-4:] if not f.filename.startswith("<")]
    cause = error.__cause__ or error.__context__
    after = [f"  after {type(cause).__name__}: {str(cause)[:300]}"] if cause else []
    return "\n".join([f"{type(error).__name__}: {str(error)[:1000]}", *places, *after])


def command(folder: str, arguments: list[str]) -> Reply:
    """The program gets a process group of its own, and what it leaves running there ends with it."""
    try:
        process = subprocess.Popen(
            arguments, cwd=folder, env=os.environ | {"PWD": folder}, process_group=0 if os.name == "posix" else None
        )
    except OSError as error:
        outcome = "lost" if error.errno in (errno.ENOMEM, errno.EAGAIN, errno.ETXTBSY) else "broken"
        return outcome, f"Cannot start '{arguments[0]}': {error.strerror}. Check `run`, `files` and the PATH."
    code = process.wait()
    if sys.platform != "win32":
        with suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    if code in (126, 127):
        return "broken", f"It ended with exit code {code}: a program is missing, or may not be run."
    return ("died", (code, "")) if code else ("done", None)


def post(url: str, body: bytes) -> Reply:
    """The content is the status and the body of the response. The time limit is kept by whoever asked."""
    import http.client
    import time
    from urllib.parse import urlsplit

    parts = urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.netloc)
    for pause in (0.2, 1.0, None):  # a server may be restarting
        try:
            connection.connect()
            break
        except OSError as error:
            if pause is None:
                return "broken", f"Cannot reach {url}: {error.strerror or error}. Start the server, or check `url`."
            time.sleep(pause)
    try:
        connection.request("POST", parts.path, body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        return "done", (response.status, response.read())
    except (OSError, http.client.HTTPException) as error:
        return "lost", f"The server broke off: {type(error).__name__}: {error}"
    finally:
        connection.close()
