"""Sets predicted findings against what the log shows that the API said. The record outranks us."""

from collections.abc import Collection

from msgspec.structs import replace

from inspector.api.exchange import Exchange
from inspector.api.request import Request
from inspector.base.regex import Regex
from inspector.rules.engine import finding_of, in_order
from inspector.rules.families import breakpoints, media, shape, support
from inspector.rules.families.logged import rejected_by_api
from inspector.rules.fixes.common_fixes import guess, removing_fields
from inspector.rules.registry import ANSWER_CHECKS
from inspector.rules.rule import Finding
from inspector.rules.sites import AnswerSite
from inspector.rules.troubles.way_back import is_cause_of

# These warn only that the API may not know a name. If it took the request, it does.
_OF_UNKNOWN_NAMES = (
    shape.unknown_parameter,
    shape.unknown_value,
    shape.unknown_tool_option,
    shape.unknown_content,
    support.misspelt_beta,
    support.model_on_platform,
)
# Their warnings are doubts about one value. A refusal of that value settles them, in whatever words.
_OF_DOUBTFUL_VALUES = (*_OF_UNKNOWN_NAMES, media.image_data, media.document_data)
_LEADING_PATH = Regex(r"^[\w.]+: ")
_INDEX = Regex(r"\.\d+\b")
_VARYING = Regex(r"claude-[\w.-]+|[`'\"\d]")  # what differs between two reports of one error
_TELLING = 30  # characters of an error's wording, past which it has often been reworded
_STOCK_PHRASE = len("Extra inputs are not permitted")  # so short a wording says nothing without its field
_ACCEPTED = "The log shows that the request was accepted all the same."


def with_answer(
    findings: list[Finding], request: Request, exchange: Exchange, ignore: Collection[str]
) -> list[Finding]:
    if exchange.accepted:
        findings = _as_accepted(findings, exchange)
    elif not exchange.refused:
        return findings
    site = AnswerSite(request=request, exchange=exchange)
    for check in ANSWER_CHECKS:
        for problem in check.run(site):
            recorded = replace(finding_of(check.rule, problem, request), basis="recorded")
            findings = _with_refusal(findings, recorded) if exchange.refused else in_order([recorded, *findings])
    return [finding for finding in findings if finding.rule.name not in ignore]


def overruled(finding: Finding) -> Finding:
    severity = "warning" if finding.severity == "error" else "note"
    message = f"{finding.message} {_ACCEPTED}"
    return replace(finding, severity=severity, message=message, api_message=None, fix=None, basis="overruled")


def _as_accepted(findings: list[Finding], exchange: Exchange) -> list[Finding]:
    if not findings or exchange.simulated:  # the simulator's word proves nothing
        return findings
    usage = exchange.usage
    kept = []
    for finding in findings:
        if finding.rule is breakpoints.breakpoints_below_minimum and usage and usage.cached:
            continue
        if finding.severity == "error" or finding.rule in _OF_UNKNOWN_NAMES:
            finding = overruled(finding)
        kept.append(finding)
    return in_order(kept)


def _with_refusal(findings: list[Finding], refusal: Finding) -> list[Finding]:
    candidates = [finding for finding in findings if _predicts(finding, refusal)]
    candidates = candidates or [finding for finding in findings if is_cause_of(finding, refusal)]
    if not candidates:
        return in_order([refusal, *findings])
    best = max(candidates, key=lambda finding: (_is_worded_alike(finding, refusal), finding.path == refusal.path))
    fix = best.fix or refusal.fix
    repeats = _repeats(best, findings) if refusal.fix and not best.fix else []
    if repeats:
        fix = removing_fields([finding.path for finding in (best, *repeats)])
        fix = guess(fix, unless="cache_control" in best.path)
    confirmed = replace(
        best,
        severity="error",
        api_message=refusal.api_message,
        error_code=refusal.error_code or best.error_code,
        fix=fix,
        basis="recorded",
    )
    joined = {id(finding) for finding in (best, *repeats)}
    return in_order([confirmed, *(finding for finding in findings if id(finding) not in joined)])


def _repeats(refused: Finding, findings: list[Finding]) -> list[Finding]:
    """The same unknown field in other places of the same kind. The API names only the first that it meets."""
    if refused.rule not in _OF_UNKNOWN_NAMES:
        return []
    others = [finding for finding in findings if finding is not refused and finding.rule is refused.rule]
    return [finding for finding in others if _without_indices(finding) == _without_indices(refused)]


def _without_indices(finding: Finding) -> str:
    return _INDEX.sub("", finding.api_message or "")


def _predicts(finding: Finding, refusal: Finding) -> bool:
    names_item = len(refusal.path) > 1 and isinstance(refusal.path[1], int)
    if names_item and finding.path[:2] != refusal.path[:2]:
        # The API counts merged messages as one, so its index can be off. The id of a call is beyond doubt.
        ours = _wording(finding)
        return "`tool_use" in ours and ours == _wording(refusal)
    if _is_worded_alike(finding, refusal) or _settles_doubt(refusal, finding):
        return True
    # Where we do not know the API's words, the place has to do.
    shared = min(len(finding.path), len(refusal.path))
    same_place = shared > 0 and finding.path[:shared] == refusal.path[:shared]
    return same_place and finding.api_message is None and finding.severity == "error"


def _settles_doubt(refusal: Finding, finding: Finding) -> bool:
    if finding.rule not in _OF_DOUBTFUL_VALUES or refusal.fix:  # an extra field is told by its words
        return False
    is_within = refusal.path[: len(finding.path)] == finding.path
    return is_within or finding.path == (*refusal.path, "type")


def _wording(finding: Finding) -> str:
    """The API's words without the place that they start with."""
    return _LEADING_PATH.sub("", finding.api_message or "")


def _is_worded_alike(finding: Finding, refusal: Finding) -> bool:
    if finding.error_code and finding.error_code == refusal.error_code:
        return True
    ours = _wording(finding)
    theirs = _wording(refusal)
    if not ours or not theirs:
        return False
    if len(ours) <= _STOCK_PHRASE:
        return ours == theirs and _field_named(finding) == _field_named(refusal)
    ours = _VARYING.sub("", ours).partition(". ")[0]
    known = max(ours.split("…"), key=len).strip(" .")
    return known[:_TELLING] in _VARYING.sub("", theirs)


def _field_named(finding: Finding) -> str:
    place = (finding.api_message or "").partition(": ")[0]
    return place.rpartition(".")[2]


def carried_over(findings: list[Finding], request: Request, original: Request, logged: list[Finding]) -> list[Finding]:
    """The findings of a request made from a logged one, whose verdict from the API holds for what the two have in
    common.
    """
    verdicts = {(finding.rule, finding.path): finding for finding in logged if finding.basis != "predicted"}
    if not verdicts:
        return findings
    judged = []
    for finding in findings:
        verdict = verdicts.get((finding.rule, finding.path))
        if verdict and verdict.basis == "overruled":
            finding = overruled(finding)
        elif verdict:
            finding = replace(finding, severity="error", fix=finding.fix or verdict.fix)
        judged.append(finding)
    for refusal in (finding for finding in logged if finding.rule is rejected_by_api):
        if request.is_same(original):
            judged.append(refusal)
        elif not refusal.path or request.get(*refusal.path) == original.get(*refusal.path):
            message = f"Before it was edited, the API refused this request: {refusal.api_message}"
            judged.append(replace(refusal, severity="warning", message=message, basis="predicted"))
    return in_order(judged)
