"""One table over one result folder or many."""

import math
from collections.abc import Sequence

from hvf.errors import Fault, InputError, clip, suggest
from hvf.report import forecast_tables, tables
from hvf.report.artifacts import Artifacts
from hvf.report.tables import Cell, Table, words


def check_classes(folders: Sequence[Artifacts], names: Sequence[str]) -> None:
    for stored in folders:
        for name in names:
            if name not in (known := stored.result["classes"]):
                message = f"There is no class '{clip(name)}'. {suggest(name, known, 'classes')}"
                raise InputError(Fault(message, str(stored.path)))


def _table(stored: Artifacts, kind: str, names: Sequence[str] | None) -> Table:
    if kind in tables.OF_A_RESULT:
        return tables.OF_A_RESULT[kind](stored.result, names)
    if stored.prediction is None:
        raise InputError(
            Fault(f"There is no prediction here to take {kind} from. Run hvf predict first.", str(stored.path))
        )
    if absent := [name for name in names or () if name not in stored.prediction["classes"]]:
        message = f"Class '{absent[0]}' is not in this prediction. Run hvf predict with --class."
        raise InputError(Fault(message, str(stored.path)))
    if kind == "bands":
        return forecast_tables.bands(stored, names)
    return {"peaks": forecast_tables.peaks, "limits": forecast_tables.limits}[kind](stored.prediction, names)


def _setting(text: str | None) -> Cell:
    try:
        number = float(text or "")
    except ValueError:
        return words(text)
    return Cell(int(number) if number.is_integer() else number, str(text)) if math.isfinite(number) else words(text)


def table(folders: Sequence[Artifacts], kind: str, names: Sequence[str] | None) -> Table:
    """With several folders, each row starts with its folder, and with a column for each key that --set changed."""
    parts = [_table(stored, kind, names) for stored in folders]
    if len(parts) == 1 and kind != "runs":
        return parts[0]
    settings = [
        {key.strip(): value.strip() for key, _, value in (s.partition("=") for s in stored.manifest.get("set", ()))}
        for stored in folders
    ]
    # A key of the study may be called what a column is, such as `seed` or `classes`.
    keys = {key: f"set {key}" if key in (*parts[0].columns, "folder") else key for given in settings for key in given}
    rows = [
        {"folder": words(str(stored.path))} | {column: _setting(given.get(key)) for key, column in keys.items()} | row
        for stored, given, part in zip(folders, settings, parts, strict=True)
        for row in part.rows
    ]
    # People need no folder's name where the settings tell the runs apart.
    distinct = keys and len({tuple(sorted(given.items())) for given in settings}) == len(folders)
    return Table({"folder": "" if distinct else "Folder"} | {c: k for k, c in keys.items()} | parts[0].columns, rows)
