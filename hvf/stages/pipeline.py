"""The stages in order."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hvf.stages.falsify import falsify
from hvf.stages.postcheck import postcheck
from hvf.stages.results import Findings
from hvf.stages.run import Run
from hvf.stages.select import select

STAGES = ("falsify", "select", "postcheck")


def stages(run: Run, last: str = "postcheck") -> Iterator[Findings]:
    """The findings after each stage, up to ``last``."""
    findings = Findings(run.study, "falsify", falsify(run))
    yield findings
    if last == "falsify":
        return
    selection = select(run, findings.screenings)
    findings = replace(findings, stage="select", selection=selection)
    yield findings
    if last == "select":
        return
    tops = [findings.max_log_likelihood(name) for name in findings.screenings]
    highest = max((top for top in tops if top is not None), default=-np.inf)
    yield replace(findings, stage="postcheck", verdicts=postcheck(run, selection, highest))
