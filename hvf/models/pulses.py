"""Whether rates may hold a pulse: something brief, which steps that land on every sample could pass over."""

from collections.abc import Iterable, Set

from hvf.language.expressions import TIME, Expr, walk

_GRADUAL = {"number", "name", "+", "-", "*", "neg", "sqrt"}
_SUMS = {"+", "-", "neg"}


def may_pulse(rates: Iterable[Expr], moving: Set[str]) -> bool:
    """``moving`` names the states and inputs. Any of them can time a pulse, as ``t`` can.

    Products and powers of them cannot make one, nor can a kink at rest such as abs(v / v0). Anything else might.
    """
    moves: dict[Expr, bool] = {}
    for node in walk(rates):
        if node == TIME:
            return True
        moves[node] = node.name in moving or any(moves[arg] for arg in node.args)
        if moves[node] and not _is_gradual(node, moves):
            return True
    return False


def _is_gradual(node: Expr, moves: dict[Expr, bool]) -> bool:
    if node.op == "/":
        return not moves[node.args[1]]
    if node.op == "^":
        power = node.args[1]
        return not moves[power] and not (power.is_number and power.value < 0)
    if node.op in ("abs", "sign"):
        return all(_keeps_zero(part, moves) for part in node.args[0].nodes if moves[part])
    return node.op in _GRADUAL


def _keeps_zero(node: Expr, moves: dict[Expr, bool]) -> bool:
    """Whether it is a state or an input, a sum of terms that all move, or one that does in another scale."""
    moving = [moves[arg] for arg in node.args]
    if node.op in _SUMS:
        return all(moving)
    return node.op == "name" or (node.op == "*" and sum(moving) == 1) or (node.op == "/" and not moving[1])
