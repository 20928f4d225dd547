from typing import get_args

import anthropic
import pytest

from inspector.api.envelope import NEW_VERSION
from inspector.api.models import load_catalog
from inspector.rules.examples import ASK
from tests.support.helpers import body, write


def test_the_table_has_every_model_that_the_sdk_names():
    names = [name for part in get_args(anthropic.types.Model) for name in get_args(part)]
    assert names
    assert [name for name in names if not load_catalog().model(name)] == []


def test_the_default_api_version_is_the_sdks():
    assert anthropic.Anthropic().default_headers["anthropic-version"] == NEW_VERSION


@pytest.mark.parametrize(
    "spelling", ["global.anthropic.claude-opus-4-6-v1", "anthropic/claude-opus-4-6", "claude-opus-4-6@default"]
)
def test_platform_spellings_name_the_same_model(spelling):
    assert load_catalog().model(spelling) is load_catalog().models["claude-opus-4-6"]


def test_an_id_is_never_matched_by_its_prefix():
    assert load_catalog().model("claude-opus-5-59") is None


def test_users_add_models(cli, model_table):
    file = write(body(ASK, model="house-model"))
    assert "unknown-model" in cli("check", file).out
    model_table(f'[models.house-model]\nlike = "{load_catalog().default_model}"\nmin_cache = 64\n')
    assert "no findings" in cli("check", file).out
    assert load_catalog().model("house-model").min_cache == 64


def test_a_broken_table_is_named(cli, model_table):
    file = write(body(ASK))
    model_table(f'[models.{load_catalog().default_model}]\nmin_cache = "many"\n')
    ran = cli("check", file)
    assert ran.status == 2
    assert all(word in ran.err for word in ("models.toml", "min_cache"))


@pytest.mark.parametrize(
    ("spelling", "model"),
    [
        ("anthropic/claude-opus-5.5", "claude-opus-5-5"),
        ("openrouter/anthropic/claude-3.7-sonnet:thinking", "claude-3-7-sonnet"),
        ("anthropic/claude-4.5-sonnet-20250929", "claude-sonnet-4-5"),
        ("github_copilot/claude-opus-4.8-fast", "claude-opus-4-8"),
        ("databricks-claude-opus-5", "claude-opus-5"),
        ("databricks/system.ai.claude-fable-5-2", "claude-fable-5-2"),
        ("anthropic--claude-4.5-haiku", "claude-haiku-4-5"),
        ("anthropic:claude-sonnet-5-6", "claude-sonnet-5-6"),
        ("claude-2.1", "claude-2.1"),
        ("anthropic/claude-opus-5.9", None),
        ("claude-opus-latest", None),
    ],
)
def test_a_gateways_spelling_names_its_model(spelling, model):
    found = load_catalog().model(spelling)
    assert (found and found.id) == model


def test_a_gateways_spelling_is_a_fault_only_on_a_platform(cli):
    file = write(body(ASK) | {"model": "anthropic/claude-opus-5.5"})
    assert "no findings" in cli("check", file).out
    assert "spells claude-opus-5-5" in cli("check", file, "--platform", "anthropic").out
    assert "spells claude-opus-5-5" in cli("check", write(body(ASK) | {"model": "claude-opus-5.5"})).out


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("claude-opus-4-2", "claude-opus-4-8"),
        ("anthropic/claude-opsu-5.5", "claude-opus-5-5"),
        ("claude-opus", "claude-opus-5-6"),
    ],
)
def test_a_mistyped_model_suggests_a_current_one(cli, written, meant):
    assert f"`{meant}`?" in cli("check", write(body(ASK) | {"model": written})).out
