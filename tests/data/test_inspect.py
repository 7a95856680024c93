import json

import numpy as np
import pytest
from click.testing import CliRunner

from hvf.cli.inspect import inspect
from hvf.errors import InputError
from tests.data import samples


def run(*arguments):
    return CliRunner(env={"COLUMNS": "80"}).invoke(inspect, list(map(str, arguments)), catch_exceptions=False).output


def test_json_lists_signals_and_problems_without_nan(write):
    found = json.loads(run(write("a (g),b,c\n1.5,NaN,1\n-2.5,NaN,oops\n,NaN,3\n"), "--json"))
    a, b = found["signals"]
    assert a.items() >= {"name": "a (g)", "samples": 3, "missing": 1, "dt": None, "unit": "g", "peak": -2.5}.items()
    assert b["peak"] is None
    assert [problem["line"] for problem in found["problems"]] == [3]


def test_a_matrix_shows_its_size_entries_and_symmetry(write, tmp_path):
    found = json.loads(run(write(samples.MATRIX_MARKET, "k.mtx"), "--json"))
    assert found["matrices"] == [
        {"name": "k", "rows": 3, "columns": 3, "entries": 7, "symmetric": True, "complex": False}
    ]
    np.save(tmp_path / "l.npy", np.tril(samples.MATRIX))
    assert run(tmp_path / "l.npy").split()[-5:] == ["l", "3", "3", "5", "no"]


def test_modes_are_listed(write):
    assert [mode["frequency"] for mode in json.loads(run(write(samples.UFF_55), "--json"))["modes"]] == [2.5, 7]


def test_the_table_fits_80_columns_and_keeps_text_as_text(write):
    output = run(write(f"[red]a[/red] :smile:,b\x1b[2Jc,{'long' * 30}\n1,2,-1.234567e-10\n"))
    assert "[red]a[/red] :smile:" in output
    assert "-1.234567e-10" in output
    assert "\x1b" not in output
    assert max(map(len, output.splitlines())) <= 80


def test_a_file_with_nothing_to_show_is_an_error(write):
    with pytest.raises(InputError, match="'oops' in 'x'"):
        run(write("x\n1.5\noops\n2.5\n"))


@pytest.mark.parametrize(
    ("heading", "times", "dt"),
    [
        ("t", [0, 0.02, 0.04, 0.06], 0.02),
        ("Time (ms)", [5, 10, 15, 20], 0.005),
        ("t (s)", [0, 0.3333, 0.6667, 1], 1 / 3),
        ("t", [0, 0.02, 0.06, 0.08], None),
        ("t", [1, 1, 1, 1], None),
        ("t", [0, 1, "NaN", 3], None),
        ("t (mm)", [0, 1, 2, 3], None),
        ("T (degC)", [0, 1, 2, 3], None),
        ("load", [0, 1, 2, 3], None),
    ],
)
def test_an_even_time_column_gives_the_step(write, heading, times, dt):
    path = write("\n".join([f"{heading},x", *(f"{time},1.5" for time in times)]))
    assert [signal["dt"] for signal in json.loads(run(path, "--json"))["signals"]] == pytest.approx([dt, dt])


def test_the_step_of_a_variable_is_that_of_a_time_as_long(tmp_path):
    np.savez(tmp_path / "a.npz", t=np.arange(5) / 4, x=np.ones(5), other=np.ones(7))
    signals = json.loads(run(tmp_path / "a.npz", "--json"))["signals"]
    assert {signal["name"]: signal["dt"] for signal in signals} == {"t": 0.25, "x": 0.25, "other": None}
