"""How a rule is declared: a function that yields problems, whose docstring explains it, with two examples."""

from collections.abc import Callable, Iterator
from typing import Literal, TypeAlias, TypeVar

from msgspec import Struct

from inspector.api.path import Path
from inspector.api.request import Request
from inspector.rules.context import At
from inspector.rules.examples import Example

Severity: TypeAlias = Literal["error", "warning", "note"]
Scope: TypeAlias = Literal["request", "message", "block", "tool"]

GLYPHS: dict[Severity, str] = {"error": "✖", "warning": "▲", "note": "●"}


class Fix(Struct, frozen=True):
    label: str
    apply: Callable[[Request], Request]


class Problem(Struct, frozen=True):
    path: Path
    message: str
    api_message: str | None = None
    error_code: str | None = None
    severity: Severity | None = None  # where it differs from the rule's
    # A repair that depends on later messages is worked out on demand, since problems outlive their request.
    fix: Fix | Callable[[Request], Fix | None] | None = None


Problems: TypeAlias = Iterator[Problem]
Check = TypeVar("Check", bound=Callable[..., Problems])


class Rule(Struct, frozen=True, eq=False):
    name: str
    family: str
    severity: Severity
    explanation: str
    failing: Example
    passing: Example
    scope: Scope
    only: tuple[str, ...]  # the roles or block types that it looks at; empty for all
    check: Callable[..., Problems]


class Finding(Struct, frozen=True):
    rule: Rule
    severity: Severity
    path: Path
    message: str
    api_message: str | None
    error_code: str | None
    fix: Fix | None


class Family:
    """The rules of one module. What a rule's function is given depends on its scope:

    request: `Context` · message: `At` · block: `At`, the block, its path · tool: `Setting`, the definition, its path
    """

    def __init__(self, title: str) -> None:
        self.title = title
        self.rules: list[Rule] = []

    def rule(
        self, scope: Scope, *only: str, severity: Severity = "error", failing: Example, passing: Example
    ) -> Callable[[Check], Check]:
        def declare(check: Check) -> Check:
            name, explanation = check.__name__.replace("_", "-"), " ".join((check.__doc__ or "").split())
            self.rules.append(Rule(name, self.title, severity, explanation, failing, passing, scope, only, check))
            return check

        return declare


def setting_to(path: Path, value: object, label: str) -> Fix:
    return Fix(label, lambda request: request.set(path, value))


def removing(path: Path, label: str = "") -> Fix:
    return Fix(label or f"remove `{path[-1]}`", lambda request: request.delete(path))


def removing_if_empty(at: At) -> Fix | None:
    """Not where the content may be under a misspelt key."""
    bare = at.message.fields.keys() <= {"role", "content", "clear_at"}
    return removing(at.path, "remove the empty message") if bare else None
