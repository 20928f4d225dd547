import re
import shutil
from importlib import import_module

import pytest

from inspector.cli.main import COMMANDS
from scripts.doc_examples import PAGES, programs, refreshed, run
from scripts.generate import ROOT, generated
from scripts.sampling_model import SamplingModel, calls_tool

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_generated_files_are_up_to_date():
    assert [file.name for file, text in generated().items() if file.read_text(encoding="utf-8") != text] == []


def anchors_in(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors_in(target))


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_every_page_and_picture_is_linked():
    manual = "".join(page.read_text(encoding="utf-8") for page in PAGES)
    files = [*ROOT.glob("docs/*"), *ROOT.glob("screenshots/*")]
    assert [file.name for file in files if not re.search(rf"[(/]{file.name}[)#]", manual)] == []


@each_page
def test_the_options_that_the_manual_names_exist(page):
    mentions = re.findall(rf"\binspector ({'|'.join(COMMANDS)})\b([^`|&\n]*)", page.read_text(encoding="utf-8"))
    named = {(name, option) for name, rest in mentions for option in re.findall(r"--[\w-]+", rest.split(" -- ")[0])}
    assert {(name, option) for name, option in named if option not in options_of(name)} == set()


def options_of(name):
    return {option for parameter in import_module(f"inspector.cli.{name}").command.params for option in parameter.opts}


@each_page
def test_the_commands_print_what_the_manual_shows(page):
    text = page.read_text(encoding="utf-8")
    assert refreshed(text) == text


@each_page
def test_the_programs_in_the_manual_run(page, tmp_path):
    results = [run("python -", tmp_path, program) for program in programs(page.read_text(encoding="utf-8"))]
    assert [result.stdout for result in results if result.returncode] == []


def test_the_skills_command_that_needs_a_model_finds_the_cause(cli, server):
    (command,) = re.findall(r"^inspector (why .*)$", (ROOT / "SKILL.md").read_text(encoding="utf-8"), re.MULTILINE)
    shutil.copy(ROOT / "inspector/examples/synthetic-agent-log.jsonl", "log.jsonl")
    server.model = SamplingModel(calls_tool("read_shelf", lambda body: "You audit the stock" in str(body)))
    (answer,) = cli(*command.split()).lines
    assert [cause["path"] for cause in answer["causes"]] == ["system.0"]


AGENT_WITH_A_FAULT = """
import anthropic

client = anthropic.Anthropic()
tools = [{"name": "read_shelf", "input_schema": {"type": "object"}}]
settings = {"model": "claude-opus-5-6", "max_tokens": 1024, "tools": tools}
messages = [{"role": "user", "content": "What is on the first shelf?"}]
(call,) = client.messages.create(**settings, messages=messages).content
reminder = {"role": "system", "content": "Be brief."}
result = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": call.id, "content": "Kale."}]}
messages += [{"role": "assistant", "content": [call]}, reminder, result]
client.messages.create(**settings, messages=messages)
"""


def test_the_skills_recordings_show_a_fault_and_prove_its_fix(tmp_path):
    blocks = re.findall(
        r"^```sh\n(.*?)^```$", (ROOT / "SKILL.md").read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE
    )
    recording, proof = (f"set -e\n{block}" for block in blocks if "inspector record" in block)
    agent = tmp_path / "agent.py"
    agent.write_text(AGENT_WITH_A_FAULT)
    assert "[system-between-call-and-result]" in run(recording, tmp_path).stdout
    agent.write_text(AGENT_WITH_A_FAULT.replace("reminder, result]", "result, reminder]"))
    proved = run(proof, tmp_path)
    assert (proved.returncode, "no findings in 2 requests" in proved.stdout) == (0, True)
