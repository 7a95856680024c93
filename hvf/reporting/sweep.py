"""One table over one result folder or many."""

import math
from collections.abc import Sequence
from dataclasses import replace

from hvf.errors import Fault, InputError, clip, suggest
from hvf.reporting import exhibit_tables, forecast_tables, prediction
from hvf.reporting.artifacts import Artifacts
from hvf.results import tables
from hvf.results.table import BLANK, Cell, ResultTable, words
from hvf.results.wording import listed

NOT_COMPARABLE = "The evidences of these runs cannot be compared."
_OF_THE_DATA = ("log_evidence", "log_evidence_error", "log_evidence_bound", "max_log_likelihood", "aic", "bic")
"""The columns whose level depends on which samples were weighed, and with what factors."""


def check_classes(folders: Sequence[Artifacts], names: Sequence[str]) -> None:
    for stored in folders:
        for name in names:
            known = stored.result.classes
            if name not in known:
                message = f"There is no class '{clip(name)}'. {suggest(name, known, 'classes')}"
                raise InputError(Fault(message, str(stored.path)))


def _table(stored: Artifacts, kind: str, names: Sequence[str] | None) -> ResultTable:
    if kind in tables.BY_NAME:
        return tables.BY_NAME[kind](stored.result, names)
    if kind in exhibit_tables.NAMES:
        return exhibit_tables.table(stored, kind, names)
    if stored.prediction is None:
        message = f"There is no prediction here to take {kind} from. Run hvf predict first."
        raise InputError(Fault(message, str(stored.path)))
    absent = [name for name in names or () if name not in stored.prediction.classes]
    if absent:
        message = f"Class '{absent[0]}' is not in this prediction. Run hvf predict with --class."
        raise InputError(Fault(message, str(stored.path)))
    if kind == "bands":
        return forecast_tables.bands(stored, names)
    return prediction.BY_NAME[kind].make(stored.prediction, names)


def _settings(stored: Artifacts) -> dict[str, str]:
    """What --set changed in a run."""
    parted = (setting.partition("=") for setting in stored.manifest.set)
    return {key.strip(): value.strip() for key, _, value in parted}


def _setting(text: str | None) -> Cell:
    try:
        number = float(text or "")
    except ValueError:
        return words(text)
    return Cell(int(number) if number.is_integer() else number, str(text)) if math.isfinite(number) else words(text)


def _comparable(folders: Sequence[Artifacts]) -> list[list[Artifacts]]:
    """The runs that weighed a class, in groups whose evidences can be compared."""
    groups: dict[object, list[Artifacts]] = {}
    for stored in folders:
        if any(entry.log_evidence is not None for entry in stored.result.classes.values()):
            # A result that does not say what it weighed is known to match only itself.
            groups.setdefault(stored.result.evidence_basis or stored.digest, []).append(stored)
    return list(groups.values())


def incomparable(folders: Sequence[Artifacts]) -> str | None:
    """Why the evidences of these runs cannot stand in one column, if they cannot."""
    leaders = [group[0] for group in _comparable(folders)]
    if len(leaders) < 2:
        return None
    bases = [stored.result.evidence_basis for stored in leaders]
    if None in bases:
        cause = f"{leaders[bases.index(None)].path} does not record what it weighed, until its study is run again"
    elif len({basis.data for basis in bases if basis}) > 1:
        cause = "they weighed other samples"
    else:
        cause = "they have other correlation factors"
    return (
        f"The evidences of {listed([str(stored.path) for stored in leaders], 4)} cannot be compared: {cause}. So they "
        "are left out. To rank models, make them classes of one study. Export one run alone for its own evidences."
    )


def _without_evidences(table: ResultTable) -> ResultTable:
    """What compares the classes within a run stays."""
    rows = [row | {key: BLANK for key in _OF_THE_DATA if key in row} for row in table.rows]
    return replace(table, rows=rows).headed(relative_log_evidence="Log evidence less the run's highest")


def table(folders: Sequence[Artifacts], kind: str, names: Sequence[str] | None) -> ResultTable:
    """With several folders, each row starts with its folder, and with a column for each key that --set changed."""
    parts = [_table(stored, kind, names) for stored in folders]
    if len(parts) == 1 and kind != "runs":
        return parts[0]
    note = parts[0].note
    if "log_evidence" in parts[0].columns and incomparable(folders):
        parts = [_without_evidences(part) for part in parts]
        note = f"{note} {NOT_COMPARABLE}".strip()
    settings = [_settings(stored) for stored in folders]
    # A key of the study may be called what a column is, such as `seed` or `classes`.
    taken = {*parts[0].columns, "folder"}
    column_of = {key: f"set {key}" if key in taken else key for given in settings for key in given}
    rows = []
    for stored, given, part in zip(folders, settings, parts, strict=True):
        head = {column: _setting(given.get(key)) for key, column in column_of.items()}
        rows += [{"folder": words(str(stored.path))} | head | row for row in part.rows]
    # People need no folder's name where the settings tell the runs apart.
    distinct = column_of and len({frozenset(given.items()) for given in settings}) == len(folders)
    columns = {"folder": "" if distinct else "Folder"} | {column: key for key, column in column_of.items()}
    return ResultTable(columns | parts[0].columns, rows, note)
