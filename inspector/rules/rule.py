"""How a rule is declared: a function that yields problems, whose docstring explains it, with two examples."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Generic, Literal, TypeAlias, TypeVar

from msgspec import Struct

from inspector.api.path import Path
from inspector.api.request import Request
from inspector.rules.examples import Example
from inspector.rules.sites import (
    AnswerSite,
    BlockSite,
    MessageSite,
    ParameterSite,
    RequestSite,
    RuleContext,
    RunSite,
    ToolSite,
    TurnSite,
)

Severity: TypeAlias = Literal["error", "warning", "note"]
# "recorded": the log shows that the API refused the request for this. "overruled": that it took it all the same.
Basis: TypeAlias = Literal["predicted", "recorded", "overruled"]

GLYPHS: dict[Severity, str] = {"error": "✖", "warning": "▲", "note": "●"}
SIZE = "size"  # the subject of a problem whose message gives a size that grows
RANKS: dict[Severity, int] = {"error": 0, "warning": 1, "note": 2}


class Fix(Struct, frozen=True):
    """An edit that removes a problem.

    Several of one rule are applied from the last to the first, so `apply` may rely on the places before its own, but
    must look up whatever comes after.

    A safe fix keeps the meaning: it leaves the model no tool, domain or permission that it lacked, forces no other
    tool, loses no text, gives no text more authority, and leaves a schema accepting what it was meant to accept. Any
    other is a suggestion, which `common_fixes.guess` makes.
    """

    label: str
    apply: Callable[[Request], Request]
    target: Path | None = None  # for a move: the place after which it lands, in the request as it is now
    safe: bool = True


FixPlan: TypeAlias = Callable[[Request], Fix | None]


class Problem(Struct, frozen=True):
    path: Path
    message: str
    api_message: str | None = None
    error_code: str | None = None
    severity: Severity | None = None  # where it differs from the rule's
    # A fix that depends on other messages is planned on demand, since a problem is reused for later requests.
    fix: Fix | FixPlan | None = None
    status: int = 400
    # Where the message has figures that change from one request to the next: what makes it the same finding.
    subject: Hashable = None
    symptoms: tuple[Path, ...] = ()  # the places at which other rules' errors follow from it


Problems: TypeAlias = Iterator[Problem]


def error_if(certain: object) -> Severity:
    """An error if the API is certain to reject the request, and otherwise a warning."""
    if certain:
        return "error"
    return "warning"


class Rule(Struct, frozen=True, eq=False):
    name: str
    family: str
    severity: Severity
    explanation: str
    failing: Example
    passing: Example
    also_failing: Sequence[Example] = ()  # one for each error of the API that `failing` does not show
    trouble: bool = False  # it finds what went wrong in the agent's run, and no fault of a request

    @property
    def summary(self) -> str:
        """The first sentence of the explanation, which stands alone in a list of rules."""
        first, _, rest = self.explanation.partition(". ")
        return f"{first}." if rest else first


class Finding(Struct, frozen=True):
    rule: Rule
    severity: Severity
    path: Path
    message: str
    api_message: str | None
    error_code: str | None
    fix: Fix | None
    status: int = 400  # of the API's answer, if it refuses the request for this
    basis: Basis = "predicted"
    subject: Hashable = None  # as of its problem
    inherited: bool = False  # a trouble that the request before it had too

    @property
    def trouble_key(self) -> Hashable:
        """What is equal for one trouble in every request that shows it, whatever its place."""
        return self.rule, self.subject or self.message


def gravest(findings: Iterable[Finding]) -> Severity | None:
    return min((finding.severity for finding in findings), key=RANKS.__getitem__, default=None)


Site = TypeVar("Site")


class RuleCheck(Struct, Generic[Site], frozen=True, eq=False):
    rule: Rule
    only: frozenset[str]  # it runs where any of these names applies; if there are none, everywhere
    run: Callable[[Site], Problems]


class Scope(Generic[Site]):
    """The rules of one family that look at the same kind of site. Use it as a decorator to declare one."""

    def __init__(self, family: "Family") -> None:
        self._family = family
        self.checks: list[RuleCheck[Site]] = []

    def __call__(
        self,
        *only: str,
        severity: Severity = "error",
        failing: Example,
        passing: Example,
        also_failing: Sequence[Example] = (),
    ) -> Callable[[Callable[[Site], Problems]], Rule]:
        def declare(function: Callable[[Site], Problems]) -> Rule:
            docstring = function.__doc__ or ""
            rule = Rule(
                name=function.__name__.replace("_", "-"),
                family=self._family.title,
                severity=severity,
                explanation=" ".join(docstring.split()),
                failing=failing,
                passing=passing,
                also_failing=also_failing,
                trouble=self._family.troubles,
            )
            self._family.rules.append(rule)
            self.checks.append(RuleCheck(rule=rule, only=frozenset(only), run=function))
            return rule

        return declare

    def also(self, rule: Rule, *only: str) -> Callable[[Callable[[Site], Problems]], None]:
        """Declares a further part of a rule that began in another scope."""

        def declare(function: Callable[[Site], Problems]) -> None:
            self.checks.append(RuleCheck(rule=rule, only=frozenset(only), run=function))

        return declare


class Family:
    """The rules of one module. The less a rule can see, the less often it has to run, so take the narrowest scope.

    The names given to a scope's decorator say where the rule applies.
    """

    def __init__(self, title: str, *, troubles: bool = False) -> None:
        self.title = title
        self.troubles = troubles
        self.rules: list[Rule] = []
        self.setting: Scope[RuleContext] = Scope(self)
        self.parameter: Scope[ParameterSite] = Scope(self)  # names: top-level fields
        self.tool: Scope[ToolSite] = Scope(self)
        self.message: Scope[MessageSite] = Scope(self)  # names: roles, and types of block that it holds
        self.block: Scope[BlockSite] = Scope(self)  # names: types of block
        self.turn: Scope[TurnSite] = Scope(self)  # names: as for a message, and the events in `sites.py`
        self.request: Scope[RequestSite] = Scope(self)  # names: top-level fields, features, the facts in `sites.py`
        self.answer: Scope[AnswerSite] = Scope(self)
        self.run: Scope[RunSite] = Scope(self)
