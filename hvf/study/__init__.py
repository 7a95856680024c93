"""A study file to its frozen `ModelClass`es, or to a list of all that is wrong with it."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import yaml

from hvf.errors import near_miss
from hvf.inference.families import GAUSSIAN
from hvf.likelihood.problem import ModelClass
from hvf.storage.folder import seen_from
from hvf.study import finding
from hvf.study.agreement import check_signal_units
from hvf.study.candidates import check_no_keys_of_a_candidate, read_candidate
from hvf.study.context import Context, Refused
from hvf.study.duplicates import check_counted_once
from hvf.study.listing import first_classes
from hvf.study.loader import load_tree
from hvf.study.nodes import Faults, Node
from hvf.study.records import Test, read_test
from hvf.study.reuse import check_not_reused
from hvf.study.settings import Settings
from hvf.study.shown import StudyUnits
from hvf.study.space import Point, Space
from hvf.study.specs import FalsifySpec, GammaSpec, PostcheckSpec, RecordSpec, SelectSpec, StudySpec
from hvf.study.suites import Suite, read_suites


@dataclass(frozen=True, eq=False)
class Study:
    """``files`` has the SHA-256 of every file that it names, and ``warnings`` what was noticed in reading it.

    ``classes`` has all those of its ``space``; or, if that is ``searched``, the few from which the search starts.
    """

    path: Path
    overrides: tuple[str, ...]
    settings: Settings
    classes: tuple[ModelClass, ...]
    warnings: tuple[dict[str, Any], ...]
    files: Mapping[str, str]
    root: Node
    paths: Mapping[Node, Path]
    homes: Mapping[Node, Path]
    units: StudyUnits
    space: Space
    searched: bool
    suites: Mapping[str, Suite]

    def at(self, points: Iterable[Point]) -> "Study":
        """With just these classes. Raises `InputError` if one is faulty."""
        built = {self.space[each.name]: each for each in self.classes}
        with self.space.checked():
            classes = tuple(built.get(point) or self.space.build(point) for point in dict.fromkeys(points))
        return replace(self, classes=classes, units=self.space.units())

    def including(self, names: Iterable[str]) -> "Study":
        """With the classes of these names too, where there are such."""
        if not self.searched:
            return self
        with self.space.checked():
            points = [self.space.find(name) for name in (*(each.name for each in self.classes), *names)]
        return self.at(point for point in points if point)

    def resolved(self, folder: Path) -> str:
        """The study with its overrides in place, as a file that runs from ``folder``."""

        def plain(node: Node) -> Any:
            if node in self.paths:
                return seen_from(folder, self.paths[node])
            if node in self.homes and node.key.endswith("folder"):
                return seen_from(folder, self.homes[node])
            if node.is_scalar:
                return node.text if node.key.endswith("model.run") and node else node.value
            if isinstance(node.value, list):
                return list(map(plain, node))
            entries = {key: plain(child) for key, child in node.entries.items()}
            # A solver's files keep their names, which are also their names in a call's folder.
            if node["kind"] in self.homes and not node["folder"]:
                entries["folder"] = seen_from(folder, self.homes[node["kind"]])
            return entries

        dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
        return yaml.dump(
            plain(self.root), Dumper=dumper, sort_keys=False, default_flow_style=None, allow_unicode=True, width=120
        )


def load_study(path: str | Path, overrides: Sequence[str] = ()) -> Study:
    """Read and check a study, with each ``key.path=value`` of ``overrides`` in place. Runs none of the user's code.

    Raises `InputError` with every fault that it finds.
    """
    path, faults = Path(path), Faults()
    return read_study(load_tree(path, overrides, faults), Context(path.parent, faults), path, tuple(overrides))


def _read_record(context: Context, name: str, node: Node) -> Test:
    spec = context.spec(node, RecordSpec)
    if spec.use == "candidate":
        return read_candidate(context, name, node, spec)
    check_no_keys_of_a_candidate(context, node)
    return read_test(context, name, node)


def read_study(root: Node, context: Context, path: Path, overrides: tuple[str, ...] = ()) -> Study:
    faults = context.faults
    settings = _settings(faults, root)
    tests: dict[str, Test] = {}
    for name, node in root["data"].entries.items():
        with suppress(Refused):
            tests[name] = _read_record(context, name, node)
    uses = {test.record.use for test in tests.values()}
    if len(tests) == len(root["data"].entries) > 0 and not uses & {"fit", "candidate"}:
        faults.add(root["data"], "No record is fitted. Give one `use: fit`, which is the default.")
    check_counted_once(context, tests)
    suites = {}
    with suppress(Refused):
        suites = read_suites(context, root["data"], tests)
    space = Space(context, finding.with_classes(context, root, tests), tests)
    classes, searched, tried = first_classes(space, root, settings)
    check_not_reused(context, tests, classes)
    check_signal_units(context, tests)
    if not faults.found:
        _check_all_used(faults, root, space)
        _check_settings(faults, root, settings, classes)
    faults.raise_any(tried)
    return Study(
        path=path,
        overrides=overrides,
        settings=settings,
        classes=tuple(classes),
        warnings=tuple(context.warnings),
        files=context.file_hashes(),
        root=root,
        paths=context.paths,
        homes=context.homes,
        units=space.units(),
        space=space,
        searched=searched,
        suites=suites,
    )


def _settings(faults: Faults, root: Node) -> Settings:
    study = faults.read(root, StudySpec)
    falsify = faults.read(root["falsify"], FalsifySpec) or FalsifySpec.model_construct()
    select = faults.read(root["select"], SelectSpec) or SelectSpec.model_construct()
    postcheck = faults.read(root["postcheck"], PostcheckSpec) or PostcheckSpec.model_construct()
    return Settings(
        seed=study.seed if study else 0,
        phis=tuple(falsify.phi) if isinstance(falsify.phi, list) else (falsify.phi,),
        draws=None if falsify.draws == "auto" else int(falsify.draws),
        test=falsify.test,
        correction=falsify.correction,
        refit=falsify.refit,
        method=select.method,
        select_all=select.classes == "all",
        keep_probability=select.keep_probability,
        budget=select.budget,
        gamma=postcheck.bound.gamma if isinstance(postcheck.bound, GammaSpec) else None,
        tolerance=postcheck.tolerance,
        search=None if select.search == "auto" else bool(select.search),
        visits=select.visits,
    )


def _check_all_used(faults: Faults, root: Node, space: Space) -> None:
    in_force, used = space.in_force, space.used | set(space.counted)
    sections = [owner["parameters"] for owner in (root, *root["data"].entries.values())] + space.sections
    for name, node in dict.fromkeys(item for section in sections for item in section.entries.items()):
        if name not in used:
            fix = near_miss(name, sorted(used)) or "Use it in the model, or remove it."
            if any(name in members for members in space.counted.values()):
                fix = "Use it in the model, or lower the `count`."
            faults.add(node, f"No class uses '{name}'. {fix}")
        elif node.file == "--set" and node not in in_force and node is root["parameters"][name]:
            faults.add(
                node, f"Every class has its own '{name}', so this changes nothing. Set it in the class or choice."
            )


def _check_settings(faults: Faults, root: Node, settings: Settings, classes: list[ModelClass]) -> None:
    layouts = {tuple((c.record, c.name) for c in each.problem.channels): each.name for each in classes}
    if len(layouts) > 1:
        first, second = list(layouts.values())[:2]
        message = f"Classes '{first}' and '{second}' are not compared on the same observations."
        faults.add(root["classes"] or root["choices"], f"{message} Give them the same entries in `noise`.")
    channels = [channel for each in classes for channel in each.problem.channels]
    if settings.test == "chi_square" and any(channel.noise.family is not GAUSSIAN for channel in channels):
        faults.add(root["falsify"]["test"], "The chi-square bound holds for Gaussian noise only. Use another test.")
    short = [channel.name for channel in channels if len(channel) < 2]
    if settings.refit and short:
        faults.add(root["falsify"]["refit"], f"'{short[0]}' has one sample, which cannot be split. Turn `refit` off.")
