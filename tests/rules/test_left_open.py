"""A placeholder is a finding, and causes no other."""

import pytest

from inspector.api.placeholders import placeholder_for
from inspector.api.request import Request
from inspector.base.errors import InputError
from inspector.base.values import children
from inspector.editing.export import as_curl, as_json, as_python
from inspector.prompt.prompt import Prompt
from inspector.rules.engine import check
from inspector.rules.examples import ANSWER, ASK, RULE, case, system, user
from inspector.rules.registry import RULES

UNKNOWN = placeholder_for("unknown")


def rules_of(request):
    return {finding.rule.name for finding in check(Prompt(request))}


def places(value, path=()):
    for step, child in children(value):
        yield (*path, step)
        yield from places(child, (*path, step))


def test_a_placeholder_anywhere_in_a_passing_example_causes_no_other_finding():
    caused = []
    for rule in RULES.values():
        request = rule.passing.request()
        expected = rules_of(request) | {"placeholder"}
        for path in list(places(request.body))[:60]:
            found = rules_of(request.set(path, UNKNOWN))
            if "placeholder" not in found or found - expected:
                caused.append((rule.name, path, found - expected))
    assert not caused


def test_what_does_not_depend_on_a_placeholder_is_still_found():
    request = case(user(UNKNOWN), ANSWER, system(f"Use {UNKNOWN}."), ASK, max_tokens=...).request()
    assert {"system-after-assistant", "request-shape"} <= rules_of(request)


def test_unknown_keyword_arguments_may_hold_what_is_missing():
    assert rules_of(Request.of({"messages": [ASK, RULE], "**more": UNKNOWN})) == {"placeholder"}


@pytest.mark.parametrize("export", [as_json, as_python, as_curl])
def test_a_placeholder_is_not_exported(export):
    with pytest.raises(InputError, match=r"betas\.0 holds a placeholder"):
        export(case(betas=[UNKNOWN]).request())
