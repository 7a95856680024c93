"""Users' names, made inert for each place that they are written to."""

import hashlib
import re
import unicodedata

from hvf.errors import visible

_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {c: f"{{{c}}}" for c in "[]*"}
_LATEX |= {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "`": r"\textasciigrave{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$", "−": "$-$"}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi"
_GREEK += " omega"
_CAPITALS = "gamma delta theta lambda xi pi sigma upsilon phi psi omega"


def _greek(case: str, name: str) -> str:
    return unicodedata.lookup(f"greek {case} letter {name.replace('lambda', 'lamda')}")


# pdfLaTeX stops at a Greek letter in text, and parameters are often called ζ or ω.
_LATEX |= {_greek("small", name): f"$\\{name}$" for name in _GREEK.split()}
_LATEX |= {_greek("capital", name): f"$\\{name.title()}$" for name in _CAPITALS.split()}


def label(text: str, width: int = 32) -> str:
    """Short enough for a figure. The middle goes, as names of classes often differ only at one end."""
    text = visible(text)
    return text if len(text) <= width else f"{text[: width // 2]}…{text[-(width - 1 - width // 2) :]}"


def record_called(name: str, held_out: bool) -> str:
    return f"held-out record '{name}'" if held_out else f"record '{name}'"


def latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", "".join(_LATEX.get(c, c) for c in visible(text)))


def markdown(text: str) -> str:
    """An underscore between letters starts no emphasis, and so stays as it is."""
    return re.sub(r"[\\`*\[\]<>|$&~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", visible(text))


def spreadsheet(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running a cell as a formula."""
    text = visible(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def file_name(text: str) -> str:
    """Unlike names give unlike file names, also where case is ignored, and none leaves its folder."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", text)[:60].strip("_-")
    if name == text.lower() and not re.fullmatch(r"|con|prn|aux|nul|(com|lpt)\d", name):
        return name
    return f"{name or 'name'}-{hashlib.sha256(text.encode(errors='surrogatepass')).hexdigest()[:8]}"
