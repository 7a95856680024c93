import pytest

from hvf.language.syntax import parse
from hvf.models.pulses import may_pulse


@pytest.mark.parametrize("rate", ["a * x^3 - u", "v * abs(v)", "abs(v / (a + 1))^a", "sign(a * x - v / 2)"])
def test_products_and_kinks_at_rest_hold_no_pulse(rate):
    assert not may_pulse([parse(rate)], {"x", "v", "u"})


@pytest.mark.parametrize("rate", ["t", "abs(x - a)", "abs(2 * (x - 1))", "sign(x * v - u)", "a / x", "exp(x)", "x > a"])
def test_anything_else_may(rate):
    assert may_pulse([parse(rate)], {"x", "v", "u"})
