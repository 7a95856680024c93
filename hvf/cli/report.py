"""`hvf report`, and the report that `hvf run` writes."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hvf.cli.progress import Display
    from hvf.session import Session
    from hvf.stages.results import Findings


def report_after_run(session: "Session", findings: "Findings", result: Mapping[str, Any], display: "Display") -> None:
    pass
