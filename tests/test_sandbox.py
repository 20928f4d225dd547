"""The environment in which the tests and benchmarks run has nothing of the user's."""

import os

import pytest

from scripts.sandbox import NOWHERE, sandbox


@pytest.mark.parametrize(
    "variable",
    [
        "ANTHROPIC_AUTH_TOKEN",
        "ANTHROPIC_FOUNDRY_API_KEY",
        "AWS_BEARER_TOKEN_BEDROCK",
        "AWS_PROFILE",
        "AWS_SECRET_ACCESS_KEY",
        "AZURE_CLIENT_SECRET",
        "BEDROCK_BASE_URL",
        "CLAUDE_CONFIG_DIR",
        "CLOUD_ML_REGION",
        "CLOUDSDK_CONFIG",
        "GOOGLE_APPLICATION_CREDENTIALS",
        "VERTEXAI_PROJECT",
        "XDG_CONFIG_HOME",
        "https_proxy",
    ],
)
def test_no_credential_or_way_to_one_is_inherited_and_it_is_back_afterwards(variable, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, "the user's")
    with sandbox(tmp_path):
        assert variable not in os.environ
    assert os.environ[variable] == "the user's"


def test_the_home_the_key_and_the_address_are_its_own_and_the_rest_is_kept(tmp_path, monkeypatch):
    names = ("HOME", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL", "ORCHARD")
    for name in names:
        monkeypatch.setenv(name, "the user's")
    with sandbox(tmp_path):
        assert [os.environ[name] for name in names] == [str(tmp_path), "dummy-key", NOWHERE, "the user's"]
