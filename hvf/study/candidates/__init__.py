"""A record with `use: candidate`: a test that could be run. It has no measurements, so only planning sees it."""

from dataclasses import replace

from hvf.study.candidates.base import Proposed, Setup
from hvf.study.candidates.frf import frf_candidate
from hvf.study.candidates.modes import modes_candidate
from hvf.study.candidates.series import series_candidate
from hvf.study.context import Context
from hvf.study.nodes import Node
from hvf.study.records.base import Test
from hvf.study.specs import RecordSpec

__all__ = ["Proposed", "Setup", "check_no_keys_of_a_candidate", "read_candidate"]

KEYS = ("measure", "could_add", "add", "amplitudes")


def check_no_keys_of_a_candidate(context: Context, node: Node) -> None:
    for key in KEYS:
        if node[key]:
            message = f"`{key}` is for a test that could be run. Add `use: candidate`, or remove it."
            raise context.refuse(node[key], message)


def read_candidate(context: Context, name: str, node: Node, spec: RecordSpec) -> Test:
    if node["outputs"]:
        fix = "List what it would record in `measure`; or, now that it has been run, remove `use: candidate`."
        raise context.refuse(node["outputs"], f"A candidate has no measurements. {fix}")
    if node["spectrum"]:
        raise context.refuse(node["spectrum"], "A candidate records series, `modes` or an `frf`, but no spectrum.")
    if node["amplitudes"] and not node["inputs"]:
        raise context.refuse(node["amplitudes"], "Amplitudes multiply `inputs`, and this record has none. Remove them.")
    # The readers of each kind know how to read a record that has no measurements.
    unmeasured = node.holding(node.entries | {"use": replace(node["use"], value="predict", text="predict")})
    reader = modes_candidate if node["modes"] else frf_candidate if node["frf"] else series_candidate
    return reader(context, name, unmeasured, spec.model_copy(update={"use": "predict"}))
