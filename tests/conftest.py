import json
import os
import signal
from tempfile import TemporaryDirectory
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from inspector.cli.main import run
from scripts.loopback import loopback
from scripts.sandbox import sandbox

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


def pytest_configure(config):
    """Test modules read the model table as they are imported, and must not find the user's."""
    home = TemporaryDirectory()
    config.add_cleanup(home.cleanup)
    os.environ.update(HOME=home.name, XDG_CONFIG_HOME=home.name)
    # A shell starts background jobs with Ctrl+C ignored, and the tests that press it would wait for ever.
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True)
def server(tmp_path, monkeypatch):
    """Every test has a home and a working directory of its own, and can reach only this server."""
    monkeypatch.chdir(tmp_path)
    with loopback() as running, sandbox(tmp_path / "home", running.url):
        yield running


@pytest.fixture
def model_table(tmp_path):
    from inspector.api.models import user_table

    def write(text):
        user_table().parent.mkdir(parents=True, exist_ok=True)
        user_table().write_text(text)

    return write


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys):
    def invoke(*arguments):
        status = run(list(map(str, arguments)))
        return Ran(status, *capsys.readouterr())

    return invoke
