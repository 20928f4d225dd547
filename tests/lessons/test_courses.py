"""What the built-in lessons say, and where released names and progress lead."""

import json
import re
import shlex

import anthropic
import pytest

import inspector
from inspector.api.models import load_catalog
from inspector.base.errors import InputError
from inspector.base.files import data_folder
from inspector.cli.main import cli as commands
from inspector.lessons.courses import built_in_lessons, lessons_named, load_progress, note_finished, note_stage, tour
from inspector.lessons.staging import request_named, workspace_for
from inspector.rules.examples import call, result
from tests.support.helpers import AGENT_LOG, write

LESSONS = built_in_lessons()
NARRATION = "\n".join(stage.say for lesson in (tour(), *LESSONS) for stage in lesson.stages)
FAMILY = "Opus|Sonnet|Haiku|Fable|Mythos"


def has(feature):
    return lambda model: feature in model.features


def lacks_effort_on_bedrock(model):
    return all("message-effort" in model.missing_on.get(platform, ()) for platform in ("bedrock", "bedrock-mantle"))


# Words from each sentence that names models, and what is true of just those.
CLAIMS = {
    "It works on": has("system-message"),
    "is a trap": lambda model: "system-message" in model.doubtful and model.id != "claude-mythos-preview",
    "Per-message effort works on": has("message-effort"),
    "the API checks it": lambda model: model.prefix_check != "never",
    "for an injection": lambda model: "distrusts-relay" in model.quirks,
    "but no per-message effort": lambda model: has("system-message")(model) and not has("message-effort")(model),
    "refuse a new level": lambda model: "fixed-effort" in model.quirks,
    "two endpoints also lack": lacks_effort_on_bedrock,
}


def models_in(sentence):
    """The ids that a sentence names, as in "Opus 5" or "Sonnet and Haiku from 5.5"."""
    named = set()
    for families, onwards, version in re.findall(rf"((?:(?:{FAMILY})(?:, | and | ))+)(from )?(\d(?:\.\d)?)", sentence):
        for model_id in load_catalog().models:
            family, _, number = model_id.removeprefix("claude-").partition("-")
            own = number.replace("-", ".")
            if family in families.lower() and own[:1].isdigit() and (own >= version if onwards else own == version):
                named.add(model_id)
    return named


def test_each_list_of_models_is_that_of_the_table():
    models = load_catalog().models.values()
    sentences = [each for each in re.split(r"(?<=\.)\s", NARRATION) if re.search(FAMILY, each)]
    assert len(sentences) == len(CLAIMS)
    for words, holds in CLAIMS.items():
        [sentence] = [each for each in sentences if words in each]
        assert models_in(sentence) == {model.id for model in models if holds(model)}, sentence
    assert all(has("system-message")(model) == has("tool-change")(model) for model in models)
    assert not re.search(r"(new|old|earli|lat|few|some)(er|est)? models?\b", NARRATION)


@pytest.mark.parametrize("feature", ["clear-at", "message-effort", "tool-change", "mcp-listing"])
def test_the_course_names_each_beta(feature):
    assert load_catalog().features[feature].betas[0] in NARRATION


@pytest.mark.parametrize("term", ["mid-conversation system message", "turn-scoped", "per-message effort"])
def test_the_course_introduces_the_terms_of_the_documentation(term):
    assert any(f"**{term}**" in step.say for lesson in LESSONS for step in lesson.steps)


def test_the_narration_names_no_key_since_a_page_has_none():
    words = "\n".join([NARRATION, *(lesson.task.hint for lesson in LESSONS)])
    assert re.findall(r"\b[Pp]ress |(?<!`)`(?:[^`]|c .|space|enter|esc)`|the (?:app|panel|cursor)\b", words) == []


def test_the_saving_that_the_narration_quotes_is_that_of_advise(cli):
    [share] = re.findall(r"three together save (\d+%)", NARRATION)
    assert re.search(
        rf"^1\. [\w-]+\+[\w-]+\+[\w-]+ · saves \S+ \({share}\)", cli("advise", AGENT_LOG).out, re.MULTILINE
    )


def test_each_command_in_the_narration_has_its_options():
    lines = re.findall(r"(?:^|`)inspector ([^`\n]+)", NARRATION, re.MULTILINE)
    assert lines
    for name, *words in map(shlex.split, lines):
        options = {option for parameter in commands.get_command(None, name).params for option in parameter.opts}
        assert {word for word in words if re.match(r"--\w", word)} <= options


@pytest.mark.parametrize("lesson", [each for each in LESSONS if "```python" in each.ending.say], ids=lambda x: x.name)
def test_a_lesson_ends_on_a_call_with_exactly_its_header_that_no_model_with_the_feature_objects_to(lesson, server):
    prose, code = re.fullmatch(r"(.*)```python\n(.*)```", lesson.ending.say.strip(), re.DOTALL).groups()
    settings = request_named(LESSONS[0], "first").body
    names = {
        "client": anthropic.Anthropic(),
        "messages": settings.pop("messages"),
        "settings": settings,
        "reply": anthropic.types.Message.construct(content=[call()]),
        "results": [result()],
        "rules": settings["system"],
        "typed": "We have bikes.",
        "anthropic": anthropic,
    }
    exec(code, names)
    [sent] = server.received
    betas = [beta for beta in sent.headers.get("anthropic-beta", "").split(",") if beta]
    assert (f"anthropic-beta: {betas[0]}" if betas else "no beta header") in prose
    if lesson.name != "misses":  # which ends on a log with reminders
        assert betas == list(workspace_for(lesson, lesson.ending).view().prompt.betas_needed)
    for model in filter(has("message-effort"), load_catalog().models.values()):
        findings = inspector.check(sent.json | {"model": model.id}, betas=betas)
        assert [finding.rule for finding in findings if finding.severity != "note"] == [], model.id


@pytest.mark.parametrize("lesson", LESSONS, ids=lambda lesson: lesson.name)
def test_a_lesson_ends_on_a_request_with_nothing_to_warn_of(lesson):
    view = workspace_for(lesson, lesson.ending).view()
    assert [finding.rule.name for finding in view.findings if finding.severity != "note"] == []
    assert not view.report.lost_cache


# Released names and progress


@pytest.mark.parametrize(
    ("stem", "name", "title"),
    [
        ("01-append", "append", "The cache holds a prefix"),
        ("02-placement", "placement", "After the user, before the model"),
        ("03-reminders", "turn-scoped", "What clear_at does"),
        ("04-tools", "tools", "Editing tools loses the cache"),
        ("05-inline-tools", "tools", "Define a tool in a message"),
        ("06-effort", "effort", "Top-level effort loses the cache"),
        ("07-breakpoints", "breakpoints", "Caching is off until you ask"),
        ("08-stale-thinking", "breakpoints", "Thinking is bound to its history"),
        ("09-relaying", "authority", "Relay what the user typed"),
        ("10-finding-misses", "misses", "A healthy request"),
        ("11-permissions", "authority", "State facts"),
        ("12-error-codes", "rejections", "A tool that nobody declared"),
        ("13-models-and-platforms", "rejections", "The model lacks it"),
        ("14-advice", "misses", "Price the remedies"),
        ("15-debugger", "holds", "Hold a request"),
    ],
)
def test_a_released_name_or_number_opens_the_step_that_has_its_subject(stem, name, title):
    number, word = stem.split("-", 1)
    for spelling in (stem, word, number, number.lstrip("0")):
        lesson = lessons_named(spelling)
        assert (lesson.name, lesson.stages[lesson.opens_at].title) == (name, title)


def test_courses_and_lessons_go_by_name_and_a_folder_of_lessons_comes_first(cli):
    assert [len(lessons_named(name).lessons) for name in ("feature", "debugging")] == [7, 5]
    assert [lessons_named(lesson.name).file for lesson in LESSONS] == [lesson.file for lesson in LESSONS]
    with pytest.raises(InputError, match="there is no lesson 16; give a path, or one of tour, feature, debugging, app"):
        lessons_named("16")
    write("{}", "tools/notes.json")
    write('title = "Mine"\nrequests.a.body = "{}"\nsteps = [{say = "Look.", show = ["a"]}]', "debugging/mine.toml")
    assert lessons_named("tools").title == "Tool changes"
    assert cli("learn", "--check", "tools").out.startswith("✔ 4-tools.toml")
    assert [lesson.title for lesson in lessons_named("debugging").lessons] == ["Mine"]


def stored(finished=(), stages=()):
    file = data_folder() / "progress.json"
    file.write_text(json.dumps({"finished": list(finished), "stages": dict(stages)}))
    return file


def ticked():
    return [lesson.name for lesson in LESSONS if load_progress().is_finished(lesson)]


def resumed():
    progress = load_progress()
    lesson = LESSONS[progress.next_among(LESSONS)]
    return lesson.name, lesson.stages[progress.stage_of(lesson)].title


def test_a_merged_lesson_is_ticked_only_if_all_its_parts_were():
    stored(["01-append.toml", "04-tools.toml", "09-relaying.toml", "11-permissions.toml", "14-advice.toml"])
    assert ticked() == ["append", "authority"]
    assert resumed() == ("tools", "Define a tool in a message")


def test_the_list_opens_where_a_numbered_lesson_was_last_left():
    stored(["04-tools.toml"], {"08-stale-thinking.toml": 1, "03-reminders.toml": 5, "13-models-and-platforms.toml": 4})
    assert resumed() == ("rejections", "The platform lacks it")
    note_finished(lessons_named("rejections"))
    assert resumed() == ("turn-scoped", "Resend a cleared message unchanged")
    note_stage(lessons_named("tools"), 1)
    assert resumed() == ("tools", "Withdraw a tool")


def test_whoever_finished_the_numbered_lessons_has_the_new_ones_left():
    stems = "append placement reminders tools inline-tools effort breakpoints stale-thinking relaying finding-misses"
    stems += " permissions error-codes models-and-platforms advice debugger"
    stored(f"{number:02}-{stem}.toml" for number, stem in enumerate(stems.split(), 1))
    assert {lesson.name for lesson in LESSONS} - set(ticked()) == {"story", "why"}
    assert resumed() == ("story", "Each thing once")


def test_storing_progress_keeps_all_that_was_stored():
    file = stored(["04-tools.toml", "tour.toml", "/class/1.toml"], {"/class/2.toml": 3, "05-inline-tools.toml": 99})
    note_finished(lessons_named("why"))
    progress = json.loads(file.read_text())
    assert set(progress["finished"]) == {"04-tools.toml", "tour.toml", "/class/1.toml", "why.toml"}
    assert progress["stages"] == {"tools.toml": 3, "/class/2.toml": 3, "05-inline-tools.toml": 99}
    assert load_progress().is_finished(tour())
