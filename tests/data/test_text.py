"""Delimited text. Every expected number is the one written in the file."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from hvf.data import read

NAN = np.nan
ROWS = "0,1.5\n0.01,-2.25\n0.02,1300\n0.03,0.5\n"
CLEAN = "t,x\n" + ROWS
TABLE = [[0, 1.5], [0.01, -2.25], [0.02, 1300], [0.03, 0.5]]
GERMAN = CLEAN.replace(",", ";").replace(".", ",")

SAME = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "double spaced": CLEAN.replace("\n", "\n\n"),
    "no last line end": CLEAN.strip(),
    "dos end mark": CLEAN + "\x1a",
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", "   "),
    "tabs and spaces": "t x\n0\t1.5\n0.01 -2.25\n\t0.02  1300\n0.03\t\t0.5\n",
    "pipes": CLEAN.replace(",", " | "),
    "padded": CLEAN.replace(",", " , "),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": GERMAN,
    "decimal commas and tabs": GERMAN.replace(";", "\t"),
    "decimal commas and spaces": GERMAN.replace(";", " "),
    "quoted decimal commas": 't,x\n0,"1,5"\n"0,01","-2,25"\n"0,02",1300\n"0,03","0,5"\n',
    "thousands": CLEAN.replace("1300", '"1,300.0"'),
    "thousands with points": GERMAN.replace("1300", "1.300"),
    "thousands with spaces": GERMAN.replace("1300", "1\u00a0300,0"),
    "fortran exponent": CLEAN.replace("1300", "1.3D+03"),
    "typeset minus": CLEAN.replace("-", "−"),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators in rows only": "t,x\n" + ROWS.replace("\n", ",,\n"),
    "sep line": "sep=;\n" + GERMAN,
    "title": "Shake table test 3\n\n" + CLEAN,
    "padded title": "Shake table test 3,\n,\n" + CLEAN,
    "settings": "Operator,Ana\nGain,2\nDate,2024-01-05\n" + CLEAN,
    "many settings": "".join(f"key{n},{n}\n" for n in range(6)) + CLEAN,
    "numeric preamble": "rows,step\n4,0.01\n" + CLEAN,
    "numeric title": "1940 El Centro\n2024\n" + CLEAN,
    "hash header": "# from the logger\n# t,x\n" + ROWS,
    "hash header with spaces": "# t x\n" + ROWS,
    "comment under the header": "t,x\n# gain, doubled\n" + ROWS,
    "comment among rows": CLEAN.replace("0.02", "# paused\n0.02"),
    "units row": "t,x\ns,mm\n" + ROWS,
    "no units row": "t,x\n-,-\n" + ROWS,
    "wide brackets": "t（s）,x（mm）\n" + ROWS,
    "units in names": "t (s),x [mm]\n" + ROWS,
    "units in names with spaces": "t (s)  x (mm)\n" + ROWS.replace(",", " "),
    "line break in a name": 't,"x\n(mm)"\n' + ROWS,
    "ruler": "t x\n---- ----\n" + ROWS.replace(",", " "),
    "other case": " T , X \n" + ROWS,
    "blank line": CLEAN.replace("0.02", "\n0.02"),
    "spacer rows": "t,x\n,\n" + ROWS.replace("0.02", ",\n0.02") + ",\n,\n",
    "footer": CLEAN + "End of record\n",
    "summary": CLEAN + "Mean,324.9\nMax,1300\n",
    "footer after a gap": CLEAN + "\nSumme,1299.75\n",
    "note beside a row": CLEAN.replace("1300", "1300,bumped"),
    "unclosed quotes": 't,x,note\n0,1.5,"\n0.01,-2.25,"\n0.02,1300,"a\n0.03,0.5,b\n',
    "note of two lines": 't,x,note\n0,1.5,"one\ntwo"\n0.01,-2.25,\n0.02,1300,\n0.03,0.5,\n',
}


@pytest.mark.parametrize("text", SAME.values(), ids=SAME)
def test_a_file_as_people_save_it_gives_the_clean_result(write, text):
    source = read(write(text))
    assert_array_equal(np.column_stack([source.column("t").values, source.column("x").values]), TABLE)
    assert_array_equal(source.table(None), TABLE)


@pytest.mark.parametrize("above", ["", "Run 3\n", "# 4 rows\n", "Rate,100\n", "Gain:,2\n", "2024-01-05\n"])
def test_columns_without_names_are_numbered(write, above):
    assert_array_equal(read(write(above + ROWS)).table(None), TABLE)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("unit", ["µm", "m/s²", "°C"])
@pytest.mark.parametrize("repeats", [1, 500])
def test_units_survive_the_encoding(write, encoding, unit, repeats):
    column = read(write((f"x ({unit})\n" + "1.5\n" * repeats).encode(encoding))).column("x")
    assert (column.unit, column.values.tolist()) == (unit, [1.5] * repeats)


@pytest.mark.parametrize("encoding", ["shift_jis", "gb18030", "cp1251", "koi8_r"])
def test_numbers_survive_any_code_page(write, encoding):
    assert_array_equal(read(write(("Время,Сила\n" + ROWS).encode(encoding))).table(None), TABLE)


@pytest.mark.parametrize(
    ("header", "names", "units"),
    [
        ("t (s),a [m/s^2]", ["t (s)", "a [m/s^2]"], ["s", "m/s^2"]),
        ("t,a\n(s),(furlong)", ["t", "a"], ["s", "furlong"]),
        ("t,a\n,g", ["t", "a"], [None, "g"]),
        ("t,T(2)\nTS,Deg C\n,Avg", ["t", "T(2)"], ["TS", "Deg C"]),
        ("Rig,North\nV1,V2", ["V1", "V2"], [None, None]),
        ("Rig,North\nt,g", ["t", "g"], [None, None]),
        (",a", ["column 1", "a"], [None, None]),
    ],
)
def test_names_and_units(write, header, names, units):
    columns = read(write(f"{header}\n{ROWS}")).columns
    assert ([c.name for c in columns], [c.unit for c in columns]) == (names, units)


@pytest.mark.parametrize(
    ("above", "dt"),
    [
        ("", None),
        ("# Sample rate: 200 Hz\n", 0.005),
        ("dt (ms),5\n", 0.005),
        ("# dt = 5\n", None),
        ("# dt (ms): 2,5\n", 0.0025),
        ('dt (ms),"2,5"\n', 0.0025),
        ("# Sample rate (Hz): 200, filter 50 Hz\n", 0.005),
        ("dt (ms),5,5\n", 0.005),
        ("Sample rate (Hz),50,50\n", 0.02),
        ("Sample rate (Hz),100,100\n", 0.01),
        ("Sample rate (Hz),50,25\n", None),
        ("Sample rate (Hz),1,000\n", None),
        ("# Sample rate (Hz): 1 000\n", None),
        ("# dt (s): 1/200\n", None),
        ("# Sample rate (Hz): 2 kHz\n", None),
        ("# Sample rate (Hz): 2k\n", None),
    ],
)
def test_dt_is_only_what_the_file_states_with_a_unit(write, above, dt):
    assert read(write(above + CLEAN)).column("x").dt == dt


KEPT = {
    "empty cell in one column": ("x\n1.5\n\n2.5\n3.5\n\n\n", [1.5, NAN, 2.5, 3.5]),
    "quoted empty cell in one column": ('x\n2.5\n""\n1.5\n', [2.5, NAN, 1.5]),
    "marks for missing": ("x\nNaN\nNA\n1.5\n#N/A\n-\n-nan(ind)\n", [NAN, NAN, 1.5, NAN, NAN, NAN]),
    "first row with a missing cell": ("t,x\n0,\n1,2.5\n2,3.5\n", [NAN, 2.5, 3.5]),
    "first row all missing": ("t,x\nNaN,NaN\n1,2.5\n2,3.5\n", [NAN, 2.5, 3.5]),
    "bare separators with no time": ("u,x\n5,1.5\n,\n2,2.5\n4,3.5\n", [1.5, NAN, 2.5, 3.5]),
    "bare separators where time jumps": ("t,x\n0,1.5\n,\n2,2.5\n3,3.5\n4,1\n", [1.5, NAN, 2.5, 3.5, 1]),
    "a column that ends early": ("t,x\n0,1.5\n1,2.5\n2\n3\n", [1.5, 2.5, NAN, NAN]),
    "a setting in the first row only": ("t,u,x,\n0,1,4,\n1,2,,\n2,3,,\n", [4, NAN, NAN]),
    "bad cell in the first row of another": ("x,y\n1.5,oops\n2.5,1\n3.5,2\n", [1.5, 2.5, 3.5]),
    "bad cell in the last row of another": ("x,y\n1.5,1\n2.5,1\n3.5,oops\n", [1.5, 2.5, 3.5]),
    "spreadsheet error in another": ("y,x\n#DIV/0!,1.5\n1,2.5\n#REF!,3.5\n", [1.5, 2.5, 3.5]),
    "labels": ("floor,x\nroof,1.5\nfirst floor,2.5\nbase,3.5\n", [1.5, 2.5, 3.5]),
    "labels that look like a summary": ("case,x\nmin,1.5\nnominal,2.5\nmax,3.5\n", [1.5, 2.5, 3.5]),
    "one column with decimal commas": ("x\n1,5\n-2,25\n3\n", [1.5, -2.25, 3]),
    "two columns of whole numbers": ("t,x\n1,5\n2,25\n", [5, 25]),
    "three decimals proved by another column": ("t;x\n0,1;1,234\n0,2;2,345\n", [1.234, 2.345]),
    "one column under a title": ('Shake test\n""\nx\n(mm)\n1.5\n2.5\n', [1.5, 2.5]),
    "words in the first cell": ("t,x,y\nabout 0,1.5,1\n1,2.5,1\n2,3.5,1\n", [1.5, 2.5, 3.5]),
    "one decimal comma among gaps": ("x\nNaN\n1,5\nNaN\n", [NAN, 1.5, NAN]),
    "one column with thousands": ("x\n1\u00a0234,5\n2\u00a0345,5\n", [1234.5, 2345.5]),
    "one row": ("t,x\n0,1.5\n", [1.5]),
}


@pytest.mark.parametrize(("text", "values"), KEPT.values(), ids=KEPT)
def test_no_row_is_dropped_or_moved(write, text, values):
    assert_array_equal(read(write(text)).column("x").values, values)


def test_rows_know_their_lines(write):
    assert read(write("Title\n\nt,x\n0,1\n# note\n\n1,2\n")).column("x").lines.tolist() == [4, 7]


REFUSED = {
    "stray text": ("t,x\n0,1\n1,abc\n2,3\n", 3, "'abc' in 'x' is not a finite number"),
    "stray text in one column": ("x\n1.5\nabc\n2.5\n", 3, "not a finite number"),
    "error in the first row": ("x\n#VALUE!\n1.5\n2.5\n", 2, "not a finite number"),
    "slip in the first row": ("x\n1.5.\n1.5\n2.5\n", 2, "not a finite number"),
    "slip in the last row": ("x\n1.5\n2.5\n35x\n", 4, "not a finite number"),
    "infinite": ("t,x\n0,1\n1,1e999\n", 3, "not a finite number"),
    "underscore": ("t,x\n0,1\n1,1_0\n2,2\n", 3, "not a finite number"),
    "second header": (CLEAN + CLEAN, 6, "not a finite number"),
    "thousands or decimals": ("t\tx\n1\t1,234\n2\t2,345\n", 2, "ambiguous"),
    "thousands or decimals with points": ("t;x\n1;1.234\n2;950\n", 2, "ambiguous"),
    "two decimal marks": ("t;x\n1;1,5\n2;2.5\n3;3,5\n", 3, "another decimal mark"),
    "one column or two": ("1,5\n2,25\n3,75\n", 1, "ambiguous"),
    "commas twice over": ("t,x\n0,00,1,5\n0,01,2,5\n", 1, "2 names"),
    "unquoted thousands": (CLEAN.replace("1300", "1,300.0"), 4, "3 cells"),
    "short row": (CLEAN.replace("0.01,", ""), 3, "1 of the 2 cells"),
    "short last row": (CLEAN + "0.0", 6, "1 of the 2 cells"),
    "short row among spaces": ("t u x\n0 1 2\n1 3\n2 4 5\n", 3, "2 of the 3 cells"),
    "count above the rows": ("4\n1.5\n2.5\n3.5\n4.5\n", 1, "count of the rows"),
    "count and step above the rows": ("4,0.01\n" + ROWS, 1, "count of the rows"),
    "numbered columns": ("0,1\n0.0,1.5\n0.1,2.5\n0.2,1.0\n", 1, "numbering of the columns"),
    "heading or row": ("Verstärkung,2\n" + ROWS, 1, "may or may not be"),
    "footer or row": (CLEAN + "Summe,1299.75\n", 6, "may or may not be"),
    "words in the first row": ("x\nabout 0.5\n1.5\n2.5\n", 2, "heading, or the first sample"),
    "word in the first row": ("x\nclipped\n1.5\n2.5\n", 2, "heading, or the first sample"),
    "dash in the first row": ("x\n-\n1.5\n2.5\n", 2, "heading, or the first sample"),
    "units in cells": ("t,x\n0,1.5 mm\n1,2.5 mm\n", 2, "not a finite number"),
    "words for the second row": ("t,x\n0,1.5\nsensor,reset\n2,2.5\n3,3.5\n", 3, "not a finite number"),
    "words among spaces": ("t x\n0 no signal\n1 2.5\n2 3.5\n", 2, "not a finite number"),
    "total with no label": (CLEAN + "\n,1299.75\n", 7, "row of totals"),
    "thousands or two columns": ("x\n1 234\n2 345\n", 2, "ambiguous"),
    "one row with another separator": ("t,x\n0,1.5\n1,2.5\n2;3.5\n", 4, "1 of the 2 cells"),
    "first row with another separator": ("t,x\n0;1.5\n1,2.5\n2,3.5\n", 2, "1 of the 2 cells"),
    "gap or space": ("x\n\n1.5\n2.5\n", 2, "missing first sample"),
    "prose": ("Dear Ana,\nhere is the file.\n", None, "no table of numbers"),
    "binary": ("t,x\n0,1\n\0\0\0", 3, "no format that hvf reads"),
    "empty": ("", None, "empty"),
}


@pytest.mark.parametrize(("text", "line", "cause"), REFUSED.values(), ids=REFUSED)
def test_what_is_wrong_or_ambiguous_is_refused_at_its_line(write, fault, text, line, cause):
    found = fault(lambda: read(write(text)).column("x"))
    assert cause in found.message
    assert found.line == line


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["2024-02-28 23:59:59.999", "2024-02-29 00:00:00.001", "2024-03-01"], [0, 0.002, 86400.001]),
        (["2024-03-31T01:59:59+01:00", "2024-03-31T03:00:00+02:00"], [0, 1]),
        (["23:59:59,5", "00:00:00,25"], [0, 0.75]),
        (["11:59:59 AM", "12:00:01 PM", "1:00:00 PM"], [0, 2, 3601]),
        (["01:59.5", "02:00.0"], [0, 0.5]),
        (["01/02/2024 10:00", "01/02/2024 10:01"], [0, 60]),
        (["12/02/2024", "13/02/2024"], [0, 86400]),
        (["02/12/2024", "02/13/2024"], [0, 86400]),
        (["01.02.2024", "02.02.2024"], [0, 86400]),
        (["31-Jan-2024 10:00:00", "NaT", "Feb 1, 2024 10:00:00"], [0, NAN, 86400]),
    ],
)
def test_clock_times_become_seconds_since_the_first_row(write, cells, seconds):
    column = read(write("when;x\n" + "".join(f"{cell};1\n" for cell in cells))).column("when")
    assert (column.clock, column.unit) == (True, "s")
    assert_array_equal(column.values, seconds)


def test_a_date_and_its_time_are_one_column_among_spaces(write):
    source = read(write("when x\n2024-01-05 10:00:00 1.5\n2024-01-06 10:00:01 2.5\n"))
    assert_array_equal(source.table(None), [[0, 1.5], [86401, 2.5]])


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["01/02/2024", "02/02/2024"], "the day or the month may be first"),
        (["10:30", "10:31"], "hours and minutes, or minutes and seconds"),
        (["2024-02-30", "2024-03-01"], "not a date"),
    ],
)
def test_unclear_clock_times_are_refused(write, fault, cells, cause):
    found = fault(read(write("when,x\n" + "".join(f"{cell},1\n" for cell in cells))).column, "when")
    assert (cause in found.message, found.line) == (True, 2)


def test_a_long_file_keeps_every_value_and_names_a_late_line(write, fault):
    values = np.random.default_rng(0).normal(size=(20_000, 2))
    rows = [f"{a!r},{b!r}" for a, b in values.tolist()]
    rows[12_345] += "x"
    source = read(write("a,b\n" + "\n".join(rows)))
    assert_array_equal(source.column("a").values, values[:, 0])
    assert fault(source.column, "b").line == 12_347
