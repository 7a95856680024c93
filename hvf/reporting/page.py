"""The report as one HTML page that loads nothing."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from hvf.errors import InputError, visible
from hvf.reporting import figures
from hvf.reporting.artifacts import Artifacts
from hvf.reporting.blocks import Plot
from hvf.reporting.exhibits import Exhibits
from hvf.reporting.sections import blocks
from hvf.reporting.text import file_name
from hvf.results import verdict
from hvf.results.parts import Grade
from hvf.results.result import StudyResult
from hvf.storage.manifest import RESOLVED


@dataclass(frozen=True)
class Rendered:
    """``figures`` has the content of each figure's files by their names, and ``troubles`` what could not be shown."""

    page: str
    figures: dict[str, bytes]
    troubles: list[str]


def render(stored: Artifacts, exhibits: Exhibits, formats: Sequence[str]) -> Rendered:
    """Each figure is also made as a file in each of ``formats``."""
    troubles, saved = list(exhibits.troubles), dict[str, bytes]()
    body: list[tuple[str, Any]] = []
    for block in blocks(stored, exhibits):
        if not isinstance(block, Plot):
            body.append((type(block).__name__, block))
            continue
        name = ".".join(map(file_name, block.name))
        try:
            drawn = figures.rendered(block.draw, list(dict.fromkeys(["svg", *formats])))
        except InputError:
            raise
        except Exception as error:  # one figure's fault must not cost the others
            troubles.append(f"The figure {name} could not be drawn. {type(error).__name__}: {error}")
            continue
        saved |= {f"{name}.{form}": drawn[form] for form in formats}
        svg = drawn["svg"].decode()
        body.append(("Plot", {"name": name, "caption": block.caption, "svg": Markup(svg[svg.index("<svg") :])}))
    result, manifest = stored.result, stored.manifest
    page = _template().render(
        verdict=verdict.sentences(result),
        mood=_mood(result),
        unfinished=result.stage != "postcheck",
        warnings=verdict.warnings(result),
        troubles=troubles,
        body=body,
        manifest=manifest,
        settings=shlex.join(part for setting in manifest.set for part in ("--set", setting)),
        resolved_name=RESOLVED,
        resolved=stored.resolved,
        style=Markup((files(__package__) / "page.css").read_text(encoding="utf-8")),
    )
    return Rendered(page, saved, troubles)


def _mood(result: StudyResult) -> str:
    """The colour of the headline. Green is for one class that explains the data, whatever the priors."""
    if result.validated is None:
        return "open"
    if not result.validated:
        return "bad"
    structured = result.classes[result.validated[0]].grade is Grade.STRUCTURED
    by_prior = any(warning.code == "prior_decides" for warning in result.warnings)
    return "qualified" if structured or by_prior or len(result.validated) > 1 else "good"


def _template() -> jinja2.Template:
    def finalize(value: Any) -> Any:
        return visible(value, "\n") if type(value) is str else value

    environment = jinja2.Environment(autoescape=True, finalize=finalize, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string((files(__package__) / "page.html").read_text(encoding="utf-8"))
