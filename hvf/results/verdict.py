"""The verdict and its warnings in plain sentences, the same in the terminal, the report and the API."""

from hvf.results import presence
from hvf.results.parts import Grade, Reason
from hvf.results.result import STANDING, ClassResult, Status, StudyResult
from hvf.results.wording import figure, listed, percent, probability

ABOUT_THE_DATA = ("interpolation_matters", "one_sample_dominates")
"""Warnings that every class would give alike. Only the best class's are kept."""
NAMES_ITS_CLASSES = ("classes_indistinguishable", "prior_decides")
ABOUT_ITS_PARAMETERS = ("posterior_at_prior_edge", "most_probable_atypical", "interchangeable_parts", "wraps_round")
MOST_NAMED, MOST_EXPLAINED = 4, 6
LEAST_SAVINGS = 0.005
"""Less would read as 0%."""
LONGEST_CAUSE = 400
"""Characters of a failure's cause that a headline can carry. A solver's own output goes below it."""


def sentences(result: StudyResult) -> list[str]:
    """The headline, and then what explains it."""
    if not result.classes:
        return [headline(result)]
    lines = [headline(result)]
    if not result.complete:
        lines += _what_would_settle_it(result)
    elif not result.with_status(*STANDING, Status.REJECTED):
        lines.append(_closest(result))
    if any(result.classes[name].grade is Grade.STRUCTURED for name in result.validated or ()):
        lines.append(
            "A structured error is a pattern in the residuals: something that the model lacks, or noise that is not "
            "white. Judge whether one of that size matters for your use."
        )
    for name in result.with_status(Status.REJECTED)[:MOST_EXPLAINED]:
        lines.append(f"{name} is rejected. {result.classes[name].detail}")
    if result.search:
        lines.append(presence.coverage(result.search))
    if result.has_rivals:
        lines.append(_tally(result))
    return lines


def headline(result: StudyResult) -> str:
    """All that someone who reads no further must know."""
    if not result.classes:
        return "No verdict: the run stopped before it was complete."
    if not result.complete:
        return _no_verdict(result)
    standing = result.with_status(*STANDING)
    if not standing:
        flipped = [warning.message for warning in result.warnings if warning.code == "sign_flipped"]
        return " ".join([_none_stands(result), *flipped[:1]])
    if result.stage == "falsify":
        among = " These are the most probable of the classes that stand." if result.search else ""
        return f"Not falsified: {listed(standing)}.{among}"
    if is_by_parts(result):
        return _by_parts(result, standing)
    parts = [_winners(result, standing), *_grades(result, standing), _chances(result, standing), _priors(result)]
    return " ".join(filter(None, parts))


def is_by_parts(result: StudyResult) -> bool:
    """Whether the answer is what the probable classes share, since a list of those would say little."""
    standing = result.with_status(Status.VALIDATED, Status.SELECTED)
    if not (result.complete and standing):
        return False
    highest = max(entry.probability or 0 for entry in result.classes.values())
    if result.classes[standing[0]].probability != highest:
        return False
    return result.inclusion is not None or bool(result.search and result.choices and len(standing) > 1)


def _by_parts(result: StudyResult, names: list[str]) -> str:
    chance = probability(result.classes[names[0]].probability)
    parts = [
        "Validated." if result.stage == "postcheck" else "Selected.",
        presence.findings(result),
        f"The most probable class is '{names[0]}', at {chance} among the classes offered.",
        *_grades(result, names[:1]),
        _priors(result),
    ]
    return " ".join(filter(None, parts))


def _winners(result: StudyResult, names: list[str]) -> str:
    outcome = "Validated" if result.stage == "postcheck" else "Selected"
    if len(names) == 1:
        return f"{outcome}: {names[0]}."
    return f"{outcome}, but the data cannot tell {names[0]} from {listed(names[1:], MOST_NAMED - 1)}."


def _grades(result: StudyResult, names: list[str]) -> list[str]:
    """A result that was stored with no grade gets none here."""
    graded = {name: graded_as(result.classes[name]) for name in names if result.classes[name].grade}
    alike = set(graded.values())
    if len(alike) == 1:
        return [f"{'It' if len(names) == 1 else 'Each'} {alike.pop()}."]
    return [f"{name} {words}." for name, words in list(graded.items())[:MOST_NAMED]]


def graded_as(entry: ClassResult) -> str:
    """What a validated class leaves of the data. It completes "It ..."."""
    channels = entry.fitted_channels
    if entry.grade is Grade.STRUCTURED:
        if not entry.structured_error:
            return "leaves a structured error: its residuals have a pattern"
        worst = next(each for each in entry.all_channels if each.fit.structured_error == entry.structured_error)
        signal = worst.place if len(channels) > 1 or worst.held_out else "the signal"
        return f"leaves a structured error of {percent(entry.structured_error)} of {signal}"
    # Inferred noise takes up any error, so only the test for a pattern can say that it is noise.
    untested = [each.fit for each in channels if each.fit.noise_inferred and each.fit.structured_error is None]
    if untested:
        share = percent(max(fit.residual_share or 0 for fit in untested))
        return f"leaves residuals of {share} of the signal, which could not be tested for a pattern"
    if entry.residual_share is not None:
        return f"explains the data, but for noise of {percent(entry.residual_share)} of the signal"
    if entry.structured_error is None:
        return "explains the data to within the stated noise"
    return "explains the data"


def _chances(result: StudyResult, names: list[str]) -> str:
    if not result.has_rivals:
        return ""
    chances = [probability(result.classes[name].probability) for name in names]
    if len(names) == 1:
        return f"Its probability is {chances[0]} among the classes offered."
    if len(names) > MOST_NAMED:
        return f"The highest probabilities are {listed(chances[:MOST_NAMED])} among the classes offered."
    return f"Their probabilities are {listed(chances, MOST_NAMED)} among the classes offered."


def _priors(result: StudyResult) -> str:
    for effect in result.prior_effects:
        if effect.decides:
            return (
                f"A prior decides the winner: were that of {effect.parameter} in {effect.owner} ten times as wide, "
                f"{effect.rival} would lead."
            )
    if any(warning.code == "prior_decides" for warning in result.warnings):
        return "A prior decides the winner."
    return ""


def _none_stands(result: StudyResult) -> str:
    rejected = result.with_status(Status.REJECTED)
    if rejected and not result.has_rivals:
        return f"No class is validated: {rejected[0]} failed the final check."
    if rejected:
        return f"No class is validated: {listed(rejected)} ranked highest, but failed the final check."
    outcome = "is validated" if result.stage == "postcheck" else "stands"
    return f"No class {outcome}: none{' that the search found' if result.search else ''} can explain the data."


def _closest(result: StudyResult) -> str:
    name = result.ranked[0]
    entry = result.classes[name]
    miss = f"{figure(entry.misfit)} times the noise"
    if entry.residual_share is not None:
        miss += f", and leaves {percent(entry.residual_share)} of the signal"
    return f"The closest, {name}, misses them by {miss}. Reconsider the models, their priors, or the noise."


def _no_verdict(result: StudyResult) -> str:
    failed = result.with_status(Status.FAILED)
    not_judged = any(result.classes[name].reason is Reason.NOT_JUDGED for name in failed)
    what = f"No verdict: {listed(failed, MOST_NAMED)} could not be {'judged' if not_judged else 'simulated'}."
    return f"{what} {_one_short_cause(result) or 'To settle it, fix what is named below.'}"


def _one_short_cause(result: StudyResult) -> str | None:
    causes = {result.classes[name].detail or "" for name in result.with_status(Status.FAILED)}
    cause = causes.pop() if len(causes) == 1 else ""
    return cause if 0 < len(cause) <= LONGEST_CAUSE and "\n" not in cause else None


def _what_would_settle_it(result: StudyResult) -> list[str]:
    lines = []
    if not _one_short_cause(result):
        failed = result.with_status(Status.FAILED)[:MOST_EXPLAINED]
        lines += [f"{name}: {result.classes[name].detail}" for name in failed]
    if result.has_rivals:
        lines.append(
            "A class that was not judged may be the best one, so nothing below is a finding. "
            "Once the cause is fixed, run the study again: finished work is kept."
        )
    return lines


def _tally(result: StudyResult) -> str:
    counts = {status: len(result.with_status(status)) for status in reversed(Status)}
    parts = [f"{count} {status}" for status, count in counts.items() if count]
    validated = counts[Status.VALIDATED]
    if validated > 1 and not is_by_parts(result):
        parts[-1] = f"{validated} that the data cannot tell apart"
    elif validated > 1:
        parts[-1] = f"{validated} that pass"
    tally = ", ".join(parts)
    line = f"Of {len(result.classes)} classes{' that it judged in full' if result.search else ''}: {tally}."
    if validated > 1 and is_by_parts(result):
        subject = "option" if result.inclusion is None else "optional parameter"
        line += f" Those are not separate answers: go by the probability of each {subject}."
    if result.savings and result.savings > LEAST_SAVINGS:
        line += f" Falsifying first saved {result.savings:.0%} of the simulations."
    return line


def warnings(result: StudyResult) -> list[str]:
    """Each warning once. One about a class's parameters is left to the JSON where its class has fallen anyway."""
    owners: dict[str, list[str]] = {}
    said, by_parts = headline(result), is_by_parts(result)
    for warning in result.warnings:
        name = warning.class_name
        if warning.message in said or (by_parts and warning.code in NAMES_ITS_CLASSES):
            continue
        if by_parts and warning.code in ABOUT_ITS_PARAMETERS and name != result.ranked[0]:
            continue
        if name and warning.code in ABOUT_ITS_PARAMETERS and result.classes[name].status is Status.OUTRANKED:
            continue
        names = owners.setdefault(warning.message, [])
        if name and result.has_rivals and warning.code not in (*ABOUT_THE_DATA, *NAMES_ITS_CLASSES):
            names.append(name)
    return [f"{listed(names, MOST_NAMED)}: {message}" if names else message for message, names in owners.items()]


def why_it_fell(entry: ClassResult) -> str:
    if entry.status is Status.OUTRANKED and entry.relative_log_evidence is not None:
        return f"Its log evidence is {figure(abs(entry.relative_log_evidence), '.1f')} under the highest."
    return entry.detail or ""


def parameter_remarks(entry: ClassResult) -> list[str]:
    """What to know of a class's parameters before copying them."""
    lines = []
    if entry.uninformed:
        lines.append(f"The data say next to nothing about {listed(entry.uninformed, 12)}.")
    atypical = [name for name, each in (entry.derived or {}).items() if each.is_atypical]
    if atypical:
        lines.append(f"For {listed(atypical)}, the most probable value is outside the 90% interval: quote the median.")
    if entry.inseparable:
        pairs = listed([f"{first} from {second}" for first, second in entry.inseparable])
        lines.append(f"The data barely separate {pairs}: a change in one is made up by the other.")
    return lines
