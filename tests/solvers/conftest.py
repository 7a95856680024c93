import socket
import tempfile

import numpy as np
import pytest

from hvf import stopping


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """The temporary folder of this test and its children."""
    folder = tmp_path_factory.mktemp("scratch")
    monkeypatch.setenv("TMPDIR", str(folder))
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    yield folder
    for release in stopping.at_close:
        release()


@pytest.fixture
def simulate(load):
    """The first class's prediction on the first record, for the given parameter values."""

    def simulate(text, *overrides, **values):
        simulator = load(text, *overrides).classes[0].problem.experiments[0].simulator
        arrays = {name: np.atleast_1d(np.array(value, dtype=float)) for name, value in values.items()}
        return simulator.run(arrays, len(next(iter(arrays.values()))), 0)

    return simulate


@pytest.fixture
def closed_port():
    """One of our own that nothing listens on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]
