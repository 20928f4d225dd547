"""What a release offered keeps working, and what it stored still opens.

`releases/` holds files that the release wrote or accepted, and its public names. Never edit them.
"""

import inspect
import json
import re
import shutil
from pathlib import Path

import pytest

import inspector
from inspector.api.models import load_catalog
from inspector.api.request import Request
from inspector.base.files import data_folder
from inspector.cli.main import cli as commands
from inspector.editing.preferences import Preferences, load_preferences
from inspector.editing.recent import recent_files
from inspector.editing.recovery import abandoned_backups
from inspector.lessons.courses import lessons_named, load_progress
from inspector.lessons.staging import request_named
from inspector.logs.log import Log
from inspector.tui.keys import KEYS
from tests.support.helpers import AGENT_LOG, TOUR

FIRST, SECOND = RELEASES = [Path(__file__).parent / "releases" / commit for commit in ("50d6a65", "9882730")]


def offered(kind):
    """What each release offered of a kind: its names, or pairs of a name and what belongs to it."""
    listed = [json.loads((release / "interface.json").read_text()).get(kind, []) for release in RELEASES]
    return [entry for entries in listed for entry in (entries.items() if isinstance(entries, dict) else entries)]


def records_of(release):
    return [json.loads(line) for line in (release / "log.jsonl").read_text().splitlines()]


def keys_in(value, start=""):
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item, start)}
    if isinstance(value, dict):
        return {key for name, item in value.items() for key in (start + name, *keys_in(item, f"{start}{name}."))}
    return set()


@pytest.mark.parametrize(("name", "options"), offered("options"))
def test_each_command_keeps_its_options(name, options):
    kept = {option for parameter in commands.get_command(None, name).params for option in parameter.opts}
    assert set(options) - kept == set()


def test_each_rule_can_still_be_ignored(cli):
    ran = cli("check", "--ignore", ",".join(offered("rules")), TOUR)
    assert (ran.status, ran.err) == (0, "")


@pytest.mark.parametrize(("name", "keys"), offered("json"))
def test_the_json_keeps_its_keys(cli, name, keys):
    inputs = [SECOND] if name == "sessions" else [AGENT_LOG, FIRST / "log.jsonl"]
    assert set(keys) - keys_in(cli(name, "--json", *inputs).lines) == set()


@pytest.mark.parametrize(("name", "parameters"), offered("functions"))
def test_each_function_keeps_its_parameters(name, parameters):
    assert set(parameters) - set(inspect.signature(getattr(inspector, name)).parameters) == set()


def test_the_functions_keep_their_results():
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "When is high tide?"}]
    first = inspector.check(messages)[0]
    assert (first.rule, first.severity, first.path) == ("system-first", "error", "messages.0")
    assert [message.state for message in inspector.render(messages).messages] == ["shown", "shown"]


def test_each_key_of_the_app_is_still_bound_unless_the_changelog_says_where_it_went():
    changelog = (Path(__file__).parents[1] / "CHANGELOG.md").read_text(encoding="utf-8")
    table = changelog.partition("| Old key |")[2].partition("\n\n")[0]
    moved = {name for row in table.splitlines()[2:] for name in re.findall(r"`(.+?)`", row.split("|")[1])}
    bound = {name for group in KEYS.values() for key in group for name in key.keys.split()}
    released = set(offered("keys"))
    assert released - bound == moved - bound
    assert moved <= released


def test_the_traffic_keeps_its_attributes():
    traffic = inspector.analyse(SECOND / "log.jsonl")
    assert [name for name in offered("traffic") if not hasattr(traffic, name)] == []


@pytest.mark.parametrize("stem", offered("lessons"))
def test_each_lesson_is_still_found_by_its_name(stem):
    assert lessons_named(stem.split("-", 1)[1]).stages


@pytest.mark.parametrize("release", RELEASES)
def test_a_log_opens_whole(release):
    records = records_of(release)
    exchanges = list(Log(str(release / "log.jsonl")).read())
    for exchange, record in zip(exchanges, records, strict=True):
        request = exchange.request
        assert (request.body, list(request.betas)) == (record["request"], record["betas"])
        assert (exchange.status, exchange.response) == (200, record["response"])
        assert (exchange.duration_ms, request.api_version) == (record["duration_ms"], record["api_version"])
        assert exchange.simulated == record.get("simulated", False)


def test_a_draft_opens_whole():
    shutil.copy(FIRST / "draft.json", data_folder("drafts"))
    (backup,) = abandoned_backups().values()
    request = backup.request(Request.of({}))
    assert request.body == json.loads(json.loads((FIRST / "draft.json").read_text())["body"])
    assert (backup.name, request.platform, request.api_version) == ("new request", "anthropic", "2026-10-21")


def test_a_draft_of_a_logged_request_still_belongs_to_it():
    shutil.copy(SECOND / "draft.json", data_folder("drafts"))
    (backup,) = abandoned_backups().values()
    requests = [exchange.request for exchange in Log(str(SECOND / "log.jsonl")).read()]
    assert [backup.is_draft_of(request) for request in requests] == [False, False, True]
    assert backup.request(requests[2]).body == records_of(SECOND)[2]["request"] | {"max_tokens": 128}


def test_the_preferences_open_whole():
    shutil.copy(SECOND / "preferences.json", data_folder())
    assert load_preferences() == Preferences(dark=False, zoomed="right", plain=True, as_json=True, in_force=True)


def test_the_progress_in_the_lessons_opens_whole():
    shutil.copy(SECOND / "progress.json", data_folder())
    progress = load_progress()
    lessons = [lessons_named(name) for name in ("append", "placement", "reminders", "breakpoints")]
    assert [progress.is_finished(lesson) for lesson in lessons] == [True, True, False, False]
    assert [progress.stage_of(lesson) for lesson in lessons] == [0, 0, 2, 1]


def test_the_recent_files_open():
    (data_folder("") / "recent.json").write_text(json.dumps([str(TOUR)]))
    assert recent_files() == [TOUR]


def test_a_lesson_opens_whole():
    lesson = lessons_named(str(FIRST / "lesson.toml"))
    assert (lesson.title, len(lesson.steps), lesson.task.hint) == ("Tides", 2, "Append a system message.")
    assert request_named(lesson, "solved").get("messages", 1, "content") == "Give tides in feet."


def test_a_lesson_on_a_log_opens_whole(cli):
    lesson = lessons_named(str(SECOND / "lesson.toml"))
    assert (len(lesson.stages), lesson.steps[1].platform, lesson.task.by_hand) == (4, "vertex", True)
    solved = request_named(lesson, "solved")
    assert (solved.get("max_tokens"), len(solved.get("tools")), len(solved.messages)) == (256, 2, 4)
    assert cli("learn", "--check", SECOND / "lesson.toml").status == 0


def test_a_model_table_opens_whole(model_table):
    model_table((FIRST / "models.toml").read_text())
    catalog = load_catalog()
    model = catalog.model("harbour")
    assert (model is catalog.default, model.min_cache, model.price.read, model.context) == (True, 64, 4, 1_000_000)
    assert (catalog.limits["breakpoints"], catalog.features["clear-at"].betas) == (5, ("harbour-clear-at",))


def test_a_model_table_with_platforms_and_prices_opens_whole(model_table):
    model_table((SECOND / "models.toml").read_text())
    catalog = load_catalog()
    model = catalog.model("harbour-model")
    assert (model.fast_price.input, model.long_price.output, model.long_prompt) == (2, 15, 50_000)
    assert (model.missing_on, model.absent_from) == ({"vertex": ("tool-change",)}, ("foundry",))
    assert (catalog.pricing.batch, catalog.body_limits["vertex"]) == (0.25, 12)
    assert catalog.features["clear-at"].betas_on("vertex") == ("harbour-clear-at",)
