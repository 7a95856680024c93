import os

import numpy as np
import pytest

from hvf.kernel import disk, integration, linking, machine
from tests.kernel.systems import formulas


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HVF_KERNEL_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiles(folder, monkeypatch):
    """Runs a formula as a new process would, checks its value, and says whether it had to be compiled."""
    calls, generate = [], linking.generate
    monkeypatch.setattr(linking, "generate", lambda *args: calls.append(args) or generate(*args))

    def run(shift=1):
        calls.clear()
        monkeypatch.setattr(integration, "_kernels", {})
        assert formulas([f"exp(a) + {shift}"], np.zeros(1))[0].item() == 1 + shift
        return bool(calls)

    return run


def test_a_system_is_compiled_once_and_another_is_not_mistaken_for_it(compiles):
    assert [compiles(), compiles(), compiles(2), compiles()] == [True, False, True, False]


@pytest.mark.parametrize(
    "damage", [lambda data: b"", lambda data: data[:-9], lambda data: data[:99] + b"?" + data[100:]]
)
def test_a_damaged_entry_is_redone(compiles, folder, damage):
    compiles()
    for entry in folder.iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles(), compiles()] == [True, False]


def test_another_llvmlite_does_not_reuse_an_entry(compiles, monkeypatch):
    compiles()
    monkeypatch.setattr(linking, "_toolchain", linking._toolchain.__wrapped__)
    assert not compiles()
    monkeypatch.setattr(machine, "VERSION", "another")
    assert compiles()


def test_an_unwritable_folder_is_harmless(compiles, folder):
    folder.write_text("A file stands where the folder should be.")
    assert [compiles(), compiles()] == [True, True]


def test_the_folder_stays_bounded_and_keeps_what_is_used_or_not_ours(folder, monkeypatch):
    monkeypatch.setattr(disk, "MAX_BYTES", 200_000)
    disk.write("favourite", b"kept")
    (folder / "notes.txt").write_text("mine")
    for index in range(60):
        disk.write(f"entry{index}", bytes(10_000))
        os.utime(folder / f"entry{index}.hvfkernel", (index, index))
        assert disk.read("favourite") == b"kept"
        assert sum(entry.stat().st_size for entry in folder.iterdir()) <= 200_000
    assert disk.read("entry0") is None and disk.read("entry59") == bytes(10_000)
    assert (folder / "notes.txt").read_text() == "mine"
