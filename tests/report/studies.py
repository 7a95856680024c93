"""Small studies whose answers are known, and a way to run commands on them from fixtures of any scope."""

import json
import xml.etree.ElementTree as ElementTree
from html.parser import HTMLParser

import numpy as np
from click.testing import CliRunner
from scipy.signal import lsim

from hvf.cli import hvf

ODD_NAMES = ["<b>", "[red]", "$a_", "=1+1", "../x", "$a_$ & 50% | {b} \\ζ"]

CONJUGATE = {
    "data": {"test": {"outputs": {"y": {"values": [1]}}}},
    "noise": {"y": {"sigma": 1}, "twice": {"sigma": 1}},
    "parameters": {"a": {"normal": {"mean": 0, "sd": 1}}},
    "model": {"kind": "equations", "outputs": {"y": "a", "twice": "2 * a"}},
}


def call(*arguments):
    outcome = CliRunner().invoke(hvf, [str(argument) for argument in arguments], catch_exceptions=False)
    if "--json" in arguments:
        outcome.json = json.loads(outcome.stdout)
    return outcome


def saved(folder, study, name="study.yaml"):
    (path := folder / name).write_text(json.dumps(study, default=np.ndarray.tolist, ensure_ascii=False), "utf-8")
    return path


def oscillator(time, force, stiffness, damping, parts=1):
    """x'' + c x' + k x = f, exact for a force that is linear between samples, at ``parts`` times their rate."""
    fine = np.linspace(time[0], time[-1], (len(time) - 1) * parts + 1)
    return lsim(([1.0], [1.0, damping, stiffness]), np.interp(fine, time, force), fine)[1]


class Page(HTMLParser):
    """A report as a reader meets it: its tags, its text, and the words in each figure."""

    def __init__(self, path):
        super().__init__()
        self.source, self.tags, self.links, self.pieces = path.read_text("utf-8"), set(), [], []
        self.feed(self.source)
        self.text = " ".join(" ".join(self.pieces).split())
        self.figures = {}
        for part in self.source.split('<figure id="figure-')[1:]:
            svg = ElementTree.fromstring(part[part.index("<svg") : part.index("</svg>") + 6])
            self.figures[part[: part.index('"')]] = [node.text for node in svg.findall(".//{*}text")]

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href", "xlink:href")]

    def handle_data(self, data):
        self.pieces.append(data)
