"""Factors are those of NIST SP 811, appendix B."""

import math

import pytest

from hvf.language.syntax import parse
from hvf.language.units import FORCE, LENGTH, PURE, STIFFNESS, dimension_of, in_usual_case, parse_unit, parse_value


@pytest.mark.parametrize(
    ("text", "value", "si"),
    [
        ("8 MN/m", 8e6, "N/m"),
        ("8MN/m", 8e6, "N/m"),
        ("0.35 g", 0.35 * 9.80665, "m/s^2"),
        ("4.75%", 0.0475, ""),
        ("12 kip", 12 * 4448.222, "N"),
        ("10 lbf/in", 1751.268, "N/m"),
        ("12.06 lb", 12.06 * 0.4535924, "kg"),
        ("300 Mg", 3e5, "kg"),
        ("1 t", 1000, "kg"),
        ("2 kNm", 2000, "N*m"),
        ("18 kN*s/m", 18e3, "N*s/m"),
        ("18 kN·s/m", 18e3, "N*s/m"),
        ("18 kNs/m", 18e3, "N*s/m"),
        ("−3 cm/s²", -0.03, "m/s^2"),
        ("3 cm/s/s", 0.03, "m/s^2"),
        ("1 ksi", 6.894757e6, "N/m^2"),
        ("2.5e3 MN/m^3", 2.5e9, "N/m^3"),
        ("5 1/s", 5, "1/s"),
        ("2e8 mm⁴", 2e-4, "m^4"),
        ("17 rad/s", 17, "rad/s"),
        ("3 ms^-2", 3, "m/s^2"),
        ("3 ms-2", 3, "m/s^2"),
        ("3 ms⁻¹", 3, "m/s"),
        ("3 cms^(-2)", 0.03, "m/s^2"),
        ("3 1/ms", 3000, "1/s"),
        ("3 kNm^-1", 3000, "N/m"),
        ("3 Nsm-1", 3, "N*s/m"),
        ("3 Nmm^-2", 3e6, "N/m^2"),
        ("3 kNm2", 3000, "N*m^2"),
        ("3 kgm^-3", 3, "kg/m^3"),
    ],
)
def test_quantities(text, value, si):
    read = parse_value(text)
    assert (read.expr.value, read.unit.si) == (pytest.approx(value, rel=1e-6), si)


@pytest.mark.parametrize("text", ["MPa", "MPA", "mpa", "Mpa"])
def test_megapascals_in_any_other_case(text):
    assert parse_unit(in_usual_case(text)).factor == 1e6


def test_hertz_and_radians_differ():
    assert parse_unit("Hz").to_hertz / parse_unit("rad/s").to_hertz == pytest.approx(2 * math.pi)


@pytest.mark.parametrize(
    ("text", "clue"),
    [
        ("3 ton", "ambiguous"),
        ("3 mPa*s", "ambiguous"),
        ("1,5 m", "decimals with a point"),
        ("8 MN/mtr", "not a known unit"),
        ("8 MN/m * 2", "one number and its unit"),
        ("1 K N", "Join a prefix"),
        ("1 N/m s", "ambiguous"),
        ("1e999", "not a finite"),
        ("1 / 0", "not a finite"),
    ],
)
def test_refusals(text, clue):
    with pytest.raises(ValueError, match=clue):
        parse_value(text)


@pytest.mark.parametrize(
    ("text", "dimension"),
    [
        ("F * L^3 / (48 * E * I)", LENGTH),
        ("5 / 384 * F * L^2 / (E * I)", PURE),
        ("pi^2 * E * I / (2 * L)^2", FORCE),
        ("2 * loss * F * (1 - exp(-loss)) / L", STIFFNESS),
        ("loss * loss", PURE),
        ("L + 1", LENGTH),
        ("40 * (1 - loss)", None),
        ("2 * pi", None),
        ("F / 200", None),
        ("F / 2500", None),
        ("F / 10^6", None),
        ("9.81 * F", None),
    ],
)
def test_small_whole_numbers_and_pi_are_pure_factors(text, dimension):
    known = {"F": FORCE, "L": LENGTH, "E": FORCE / LENGTH**2, "I": LENGTH**4, "loss": PURE}
    assert dimension_of(parse(text), known) == dimension
