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
