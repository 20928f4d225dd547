"""What a release offered keeps working, and what it stored still opens.

`releases/` holds files that the release wrote or accepted, and its public names. Never edit them.
"""

import inspect
import json
import shutil
from pathlib import Path

import pytest

import inspector
from inspector.api.models import load_catalog
from inspector.api.request import Request
from inspector.cli.main import cli as commands
from inspector.editing.recent import recent_files
from inspector.editing.recovery import abandoned_backups
from inspector.editing.storage import data_folder
from inspector.lessons.courses import lessons_named
from inspector.lessons.staging import request_named
from inspector.logs.log import Log
from inspector.tui.keys import KEYS
from tests.helpers import AGENT_LOG, TOUR

RELEASE = Path(__file__).parent / "releases" / "50d6a65"
INTERFACE = json.loads((RELEASE / "interface.json").read_text())


def keys_in(value, start=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item, start)}
    if isinstance(value, dict):
        return {key for name, item in value.items() for key in (start + name, *keys_in(item, f"{start}{name}."))}
    return set()


@pytest.mark.parametrize(("name", "options"), INTERFACE["options"].items())
def test_each_command_keeps_its_options(name, options):
    offered = {option for parameter in commands.get_command(None, name).params for option in parameter.opts}
    assert set(options) - offered == set()


def test_each_rule_can_still_be_ignored(cli):
    ran = cli("check", "--ignore", ",".join(INTERFACE["rules"]), TOUR)
    assert (ran.status, ran.err) == (0, "")


@pytest.mark.parametrize(("name", "keys"), INTERFACE["json"].items())
def test_the_json_keeps_its_keys(cli, name, keys):
    assert set(keys) - keys_in(cli(name, "--json", AGENT_LOG, RELEASE / "log.jsonl").lines) == set()


@pytest.mark.parametrize(("name", "parameters"), INTERFACE["functions"].items())
def test_each_function_keeps_its_parameters(name, parameters):
    assert set(parameters) - set(inspect.signature(getattr(inspector, name)).parameters) == set()


def test_the_functions_keep_their_results():
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "When is high tide?"}]
    first = inspector.check(messages)[0]
    assert (first.rule, first.severity, first.path) == ("system-first", "error", "messages.0")
    assert [message.state for message in inspector.render(messages).messages] == ["shown", "shown"]


def test_each_key_of_the_app_is_still_bound():
    bound = {name for group in KEYS.values() for key in group for name in key.keys.split()}
    assert set(INTERFACE["keys"]) - bound == set()


def test_a_log_opens_whole():
    records = [json.loads(line) for line in (RELEASE / "log.jsonl").read_text().splitlines()]
    exchanges = list(Log(str(RELEASE / "log.jsonl")).read())
    assert len(exchanges) == 2
    for exchange, record in zip(exchanges, records, strict=True):
        request = exchange.request
        assert (request.body, list(request.betas)) == (record["request"], record["betas"])
        assert (exchange.status, exchange.response) == (200, record["response"])
        assert (exchange.duration_ms, request.api_version) == (record["duration_ms"], record["api_version"])


def test_a_draft_opens_whole():
    shutil.copy(RELEASE / "draft.json", data_folder("drafts"))
    (backup,) = abandoned_backups().values()
    request = backup.request(Request.of({}))
    assert request.body == json.loads(json.loads((RELEASE / "draft.json").read_text())["body"])
    assert (backup.name, request.platform, request.api_version) == ("new request", "anthropic", "2026-10-21")


def test_the_recent_files_open():
    (data_folder("") / "recent.json").write_text(json.dumps([str(TOUR)]))
    assert recent_files() == [TOUR]


def test_a_lesson_opens_whole():
    lesson = lessons_named(str(RELEASE / "lesson.toml"))
    assert (lesson.title, len(lesson.steps), lesson.task.hint) == ("Tides", 2, "Append a system message.")
    assert request_named(lesson, "solved").get("messages", 1, "content") == "Give tides in feet."


def test_a_model_table_opens_whole(model_table):
    model_table((RELEASE / "models.toml").read_text())
    catalog = load_catalog()
    model = catalog.model("harbour")
    assert (model is catalog.default, model.min_cache, model.price.read, model.context) == (True, 64, 4, 1_000_000)
    assert (catalog.limits["breakpoints"], catalog.features["clear-at"].betas) == (5, ("harbour-clear-at",))
