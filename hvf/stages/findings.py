"""The stages' work as the result, and as the arrays beside it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

import hvf
from hvf.arrays import Array
from hvf.likelihood.channel import Channel
from hvf.models.records import Interpolation
from hvf.results.document import Document, to_document
from hvf.results.parts import Notice, ReductionReport
from hvf.results.result import ClassResult, EvidenceBasis, ResultWarning, SearchResult, Status, StudyResult
from hvf.results.verdict import ABOUT_THE_DATA
from hvf.results.wording import figure, listed
from hvf.stages.class_result import ClassFindings, class_result
from hvf.stages.falsify import Screening
from hvf.stages.inclusion import Inclusion, Member, member_of
from hvf.stages.postcheck import Verdict
from hvf.stages.run import Failure, Work
from hvf.stages.select import Selection
from hvf.stages.weighing import Weighing
from hvf.storage.store import FORMAT, array_key
from hvf.study import Study
from hvf.study.space import Space


@dataclass(frozen=True, eq=False)
class SearchFindings:
    """``members`` has every class that stands, with the probability of all that it stands for."""

    result: SearchResult
    members: list[Member]
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True, eq=False)
class Findings:
    """All that the stages up to ``stage`` found. ``reductions`` has the checks of each reduced class.

    ``factors`` has each channel's correlation factor, and ``notices`` the warnings that are about no one class.
    ``interpolation`` is what the evidence chose for the inputs that state none, if it was asked to.
    """

    study: Study
    stage: str
    screenings: Mapping[str, Screening | Failure]
    factors: Array
    selection: Selection | None = None
    verdicts: Mapping[str, Verdict | Failure] = field(default_factory=dict)
    reductions: Mapping[str, ReductionReport] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    interpolation: Interpolation | None = None
    search: SearchFindings | None = None

    def work(self, name: str) -> list[Work]:
        weighings = self.selection.weighings if self.selection else {}
        undecided = self.selection.undecided if self.selection else {}
        stages: list[Mapping[str, Work]] = [self.screenings, weighings, self.verdicts, undecided]
        return [stage[name] for stage in stages if name in stage]

    def max_log_likelihood(self, name: str) -> float | None:
        """As stages 2 and 3 count it, once they have run. After a refit, stage 1's is of other data."""
        for work in reversed(self.work(name)):
            if isinstance(work, Weighing):
                return work.max_log_likelihood
            if isinstance(work, Screening) and not (self.selection and self.study.settings.refit):
                factors = self.selection.factors if self.selection else 1.0
                return float(np.sum(np.array([row.log_likelihood for row in work.fit]) / factors))
        return None


def result_of(findings: Findings) -> StudyResult:
    selection, classes = findings.selection, _classes(findings)
    validated = None
    if selection and findings.stage == "postcheck":
        validated = [name for name in selection.kept if classes[name].status is Status.VALIDATED]
    result = StudyResult(
        format=FORMAT,
        hvf_version=hvf.__version__,
        stage=findings.stage,
        complete=all(entry.status is not Status.FAILED for entry in classes.values()),
        validated=validated,
        savings=None if findings.study.searched else _savings(findings),
        warnings=_warnings(findings, classes),
        search=findings.search.result if findings.search else None,
        interpolation=findings.interpolation,
        evidence_basis=_evidence_basis(findings),
        prior_effects=list(selection.prior_effects) if selection else [],
        classes=classes,
    )
    return _with_marginals(result, findings.study.space, _members(findings)).withheld()


def document(findings: Findings) -> Document:
    """What `--json` prints."""
    return to_document(result_of(findings))


def unfinished(stage: str, why: str) -> StudyResult:
    """The result of a run that stopped early: no verdict."""
    warnings = [ResultWarning("stopped", None, why)]
    return StudyResult(
        format=FORMAT, hvf_version=hvf.__version__, stage=stage, complete=False, warnings=warnings, classes={}
    )


def _classes(findings: Findings) -> dict[str, ClassResult]:
    classes = {}
    for each in findings.study.classes:
        found = ClassFindings(
            study=findings.study,
            model_class=each,
            work=findings.work(each.name),
            factors=findings.factors,
            selection=findings.selection,
            max_log_likelihood=findings.max_log_likelihood(each.name),
            reduction=findings.reductions.get(each.name),
        )
        classes[each.name] = class_result(found)
    evidences = {name: entry.log_evidence for name, entry in classes.items() if entry.log_evidence is not None}
    ranked = [value for name, value in evidences.items() if classes[name].probability is not None]
    if ranked:
        highest = max(ranked)
        for name, value in evidences.items():
            classes[name] = replace(classes[name], relative_log_evidence=value - highest)
    return classes


def _weighed_channels(findings: Findings) -> list[tuple[Channel, float]]:
    """Each with its factor. They are the same for every class, and there are none before stage 2."""
    if not (findings.selection and findings.selection.problems):
        return []
    problem = next(iter(findings.selection.problems.values()))
    return list(zip(problem.channels, findings.factors.tolist(), strict=True))


def _evidence_basis(findings: Findings) -> EvidenceBasis | None:
    """Names, order and the noise's size play no part. Clipping does: it turns a density into a probability."""
    channels = []
    for channel, factor in _weighed_channels(findings):
        values = np.ascontiguousarray(channel.measured).tobytes()
        content = f"{channel.kind} {channel.noise.clipped}".encode() + values
        channels.append((hashlib.sha256(content).digest(), factor))
    if not channels:
        return None
    digests, factors = zip(*sorted(channels), strict=True)
    return EvidenceBasis(hashlib.sha256(b"".join(digests)).hexdigest()[:32], factors)


def _savings(findings: Findings) -> float | None:
    """C of section 2.4. N₂ counts stage 1's simulations too, since stage 2 starts from them."""
    screened = {name: work for name, work in findings.screenings.items() if isinstance(work, Screening)}
    weighings = findings.selection.weighings if findings.selection else {}
    full = {
        name: screened[name].evaluations + work.evaluations
        for name, work in weighings.items()
        if isinstance(work, Weighing)
    }
    survivors = [count for name, count in full.items() if screened[name].stands] or list(full.values())
    if not survivors:
        return None
    usual = sum(survivors) / len(survivors)
    costs = {name: full.get(name) or usual for name in sorted(screened)}
    saved = sum(cost - screened[name].evaluations for name, cost in costs.items() if not screened[name].stands)
    return saved / sum(costs.values())


def _members(findings: Findings) -> list[Member]:
    """The classes that stand, once they have probabilities."""
    selection, space = findings.selection, findings.study.space
    if findings.search:
        return findings.search.members
    if selection is None:
        return []
    weighings = {name: selection.weighings[name] for name in sorted(selection.probabilities)}
    return [
        member_of(space[name], selection.probabilities[name][0], weighing)
        for name, weighing in weighings.items()
        if isinstance(weighing, Weighing)
    ]


def _with_marginals(result: StudyResult, space: Space, members: list[Member]) -> StudyResult:
    """The probability of each option, and of each optional parameter."""
    if not members:
        return result
    choices = {}
    for k, axis in enumerate(space.axes.names):
        if axis is not None:
            choices[axis] = dict.fromkeys(space.axes.options[k], 0.0)
            for member in members:
                choices[axis][member.point.options[k]] += member.probability
    if not space.optional_names:
        return replace(result, choices=choices)
    inclusion = Inclusion(space, members)
    return replace(
        result,
        choices=choices,
        inclusion=inclusion.probabilities(),
        none_included=inclusion.of_none(),
        if_present=inclusion.sizes(),
        alternatives=inclusion.alternatives(),
    )


def _warnings(findings: Findings, classes: Mapping[str, ClassResult]) -> list[ResultWarning]:
    warnings = [ResultWarning(each["code"], each["class"], each["message"]) for each in findings.study.warnings]
    general = [*findings.notices, *(findings.search.notices if findings.search else ())]
    warnings += [ResultWarning(notice.code, None, notice.message) for notice in general]
    warnings += _tempered(findings)
    if findings.selection:
        for name, notices in findings.selection.warnings.items():
            warnings += [ResultWarning(notice.code, name, notice.message) for notice in notices]
    fitted = [name for name in sorted(classes) if classes[name].misfit is not None]
    best = max(fitted, key=lambda name: classes[name].max_log_likelihood or -np.inf, default=None)
    for name in sorted(classes):
        notices = [notice for work in findings.work(name) for notice in work.warnings]
        own = [notice for notice in notices if name == best or notice.code not in ABOUT_THE_DATA]
        warnings += [ResultWarning(notice.code, name, notice.message) for notice in own]
    return warnings


def _tempered(findings: Findings) -> list[ResultWarning]:
    """One warning for all the channels whose factor is over 1."""
    tempered = [(channel, factor) for channel, factor in _weighed_channels(findings) if factor > 1]
    if not tempered:
        return []
    places = listed([f"'{channel.name}' in record '{channel.record}'" for channel, _ in tempered], 3)
    factors = [factor for _, factor in tempered]
    edges = [figure(edge, ".3g" if edge < 100 else ",.0f") for edge in (min(factors), max(factors))]
    span = " to ".join(dict.fromkeys(edges))
    message = (
        f"The residuals of {places} are correlated, or larger than the stated noise, so their log-likelihood is "
        f"divided by {span} for every class. These evidences cannot be compared with those of a run with other factors."
    )
    return [ResultWarning("correlated_residuals", None, message)]


def arrays(findings: Findings) -> dict[str, Array]:
    """What the last stage found, per class. Columns of parameters are in the order of the result's `parameters`."""
    found: dict[str, Array] = {}
    for name in findings.screenings:
        for work in findings.work(name):
            parts: dict[str, Array] = {}
            if isinstance(work, Screening) and findings.stage == "falsify":
                parts = {
                    "parameters": work.values,
                    "log_likelihood": work.log_likelihoods.sum(axis=1),
                    "unfalsified": work.passed[:, 0],
                }
            elif isinstance(work, Weighing) and (findings.stage == "select" or name in findings.verdicts):
                parts = {"parameters": work.values, "weight": work.weights, "log_likelihood": work.log_likelihood}
                if work.nested.size and findings.stage == "select":
                    parts["nested"] = work.nested
            found |= {array_key(name, part): array for part, array in parts.items()}
    return found
