"""Whatever code hvf can print, the troubleshooting page says what to do about it."""

import ast
from pathlib import Path

from hvf.results.parts import Reason

ROOT = Path(__file__).parents[2]
PLACE_OF_CODE = {"Notice": 0, "Caution": 0, "ResultWarning": 0, "self._warn": 0, "context.warn": 1}
"""The calls that make a warning, and which of their arguments is its code."""


def warning_codes():
    for path in (ROOT / "hvf").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            place = PLACE_OF_CODE.get(ast.unparse(node.func)) if isinstance(node, ast.Call) else None
            if place is not None and place < len(node.args) and isinstance(node.args[place], ast.Constant):
                yield node.args[place].value


def test_every_warning_and_reason_is_on_the_page():
    page = (ROOT / "docs" / "troubleshooting.md").read_text("utf-8")
    codes = {*warning_codes(), *Reason}
    one_from_each_call = {"sign_flipped", "not_validated", "stopped", "extrapolation", "unit_unknown"}
    assert one_from_each_call <= codes
    assert sorted(code for code in codes if f"`{code}`" not in page) == []
