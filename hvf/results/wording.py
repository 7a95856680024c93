"""Numbers and lists as people read them, the same in the terminal, the report and the exports."""

import math
from collections.abc import Sequence

from hvf.results.result import ClassResult, Spread


def counted(count: int, noun: str) -> str:
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {noun}{'es' if noun.endswith('s') else 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    shown = [*names[:most], f"{len(names) - most} more"] if len(names) > most else list(names)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def duration(seconds: float) -> str:
    for limit, length, unit in ((100, 1, "s"), (6000, 60, "min"), (172_800, 3600, "h"), (math.inf, 86_400, "days")):
        if seconds < limit:
            decimals = 1 if seconds < 10 * length else 0
            return f"{seconds / length:.{decimals}f} {unit}"
    return "ever"


def figure(value: float | None, form: str = ".3g") -> str:
    """What was not computed is blank, and what would be too wide for a column has an exponent."""
    if value is None or math.isnan(value):
        return ""
    return format(value, form if abs(value) < 1e9 else ".3g")


def percent(share: float | None) -> str:
    if share is None:
        return ""
    if 0 < share < 0.0005:
        return "<0.1%"
    if share < 0.9995:
        return f"{share:.1%}"
    return f"{share:.0%}" if share < 100 else ">9999%"


def probability(value: float | None, error: float | None = None) -> str:
    if value is None:
        return ""
    if not 0.0005 <= value <= 0.9995:
        return "<0.001" if value < 0.5 else ">0.999"
    return f"{value:.3f}" + (f" ± {error:.3f}" if error and error >= 0.0005 else "")


def odds(log_odds: float) -> str:
    if abs(log_odds) > math.log(1000):
        return "over 1000 to 1" if log_odds > 0 else "1 to over 1000"
    ratio = f"{float(f'{math.exp(abs(log_odds)):.2g}'):g}"
    return f"{ratio} to 1" if log_odds >= 0 else f"1 to {ratio}"


def evidence(entry: ClassResult) -> str:
    if entry.log_evidence is None:
        return ""
    error = entry.log_evidence_error
    return figure(entry.log_evidence, ".2f") + (f" ± {max(error, 0.01):.2f}" if error else "")


def digits(size: float, sd: float) -> int:
    """The significant digits that show a value of this size down to about the second digit of its sd."""
    if not (sd > 0 and 0 < size / sd < math.inf):
        return 4
    return min(max(math.ceil(math.log10(size / sd)) + 2, 3), 9)


def statistic(parameter: Spread, name: str) -> str:
    """One of a parameter's statistics in the study's unit."""
    value = getattr(parameter, name)
    if value is None:
        return ""
    count = 2 if name == "sd" else digits(abs(parameter.mean or 0.0), parameter.sd or 0.0)
    return f"{value / parameter.shown_factor:.{count}g}"
