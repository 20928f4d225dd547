"""`inspector sessions`, and a session's id in place of a file. Prices are as in `agent_traffic`."""

import gzip
import json
import os
import time
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from inspector.base.values import as_list
from scripts import specimens
from scripts.transcripts import TranscriptWriter
from tests.support.agent_traffic import exchange, orchard_log, reminder, usage, user
from tests.support.helpers import TOUR, write, write_log
from tests.support.strategies import damaged

ELMS = "e1e1e1e1-0000-4000-8000-000000000000"
PEARS = "e1e1ffff-0000-4000-8000-000000000000"


@pytest.fixture
def projects():
    return Path.home() / ".claude" / "projects"


@pytest.fixture(autouse=True)
def two_hours_east(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


def elms():
    """0.375 to write, 0.03 to read, and 0.375 to write again: 0.345 more than a read."""
    transcript = TranscriptWriter(ELMS).prompt(reminder("Frost tonight.")["text"], "Check the elms.")
    transcript.reply(usage(write=100_000)).prompt("And again.").reply(usage(read=100_000))
    return transcript.prompt("Once more.").reply(usage(write=100_000))


def pears():
    transcript = TranscriptWriter(PEARS, second=9 * 24 * 3_600, project="/farm/barn")
    return transcript.prompt("Count the pears.").reply(usage(uncached=300_000, output=10_000), model="claude-opus-4-6")


def listed(cli, *arguments):
    return cli("sessions", *arguments, "--json").lines


def test_a_session_in_figures(cli):
    file = elms().save()
    assert listed(cli, "projects") == [
        {
            "file": str(file),
            "id": ELMS,
            "title": "Check the elms.",
            "project": "/farm/orchard",
            "start": "2026-12-01T09:00:00+00:00",
            "requests": 3,
            "usd": approx(0.78),
            "lost_usd": approx(0.345),
            "hit_rate": approx(1 / 3, abs=1e-6),
        }
    ]


def test_a_prompt_that_shrinks_loses_no_more_than_it_holds(cli):
    transcript = TranscriptWriter(ELMS).prompt("Check the elms.").reply(usage(write=100_000))
    transcript.prompt("Start again.").reply(usage(write=20_000)).save()
    (line,) = listed(cli, "projects")
    assert line["lost_usd"] == approx(0.069)  # 20,000 at 3.75 less 0.30


def test_the_list_agrees_with_the_full_analysis(cli):
    file = elms().save()
    (line,) = listed(cli, "projects")
    assert cli("cost", file, "--json").lines[0]["usd"] == approx(line["usd"])
    assert cli("cache", file, "--json").lines[2]["miss"]["lost_usd"] == approx(line["lost_usd"])


def test_claude_codes_folder_is_ranked_by_default_with_a_total(cli, projects):
    elms().save(projects / "orchard")
    pears().save(projects / "barn")
    lines = cli("sessions").out.splitlines()
    assert lines[1].split() == [
        "$1.75",
        "-",
        "0%",
        "1",
        "2026-12-10",
        "11:00",
        "e1e1ffff",
        "barn",
        "Count",
        "the",
        "pears.",
    ]
    assert lines[3].startswith("2 sessions · 4 requests · 17% hit · $2.53 at list prices · misses lost $0.3")
    assert [line["id"] for line in listed(cli, "--sort", "lost")] == [ELMS, PEARS]


def test_since_goes_by_the_last_reply(cli):
    resumed = elms()
    resumed.second += 20 * 24 * 3_600
    resumed.prompt("Still there?").reply(usage(read=100_000)).save()
    pears().save()
    assert [line["id"] for line in listed(cli, "projects", "--since", "2026-12-15")] == [ELMS]
    assert len(listed(cli, "projects", "--since", "9999w")) == 2
    ran = cli("sessions", "projects", "--since", "last week")
    assert ran.status == 2
    assert "give a date such as" in ran.err


def test_a_reply_on_several_lines_counts_once_with_its_last_usage(cli):
    transcript = TranscriptWriter(ELMS).prompt("Hello.")
    transcript.reply(usage(write=1_000, output=1), "msg-1").reply(usage(write=1_000, output=200), "msg-1")
    transcript.reply(usage(), model="<synthetic>").save()
    (line,) = listed(cli, "projects")
    assert (line["requests"], line["usd"], line["lost_usd"]) == (1, approx(0.00675), 0)


def test_a_note_written_ahead_of_older_records_does_not_make_them_copies(cli):
    transcript = elms()
    late = {"type": "call-started", "sessionId": ELMS, "timestamp": "2026-12-01T10:00:00.000Z"}
    transcript.records.insert(0, late)
    transcript.save()
    (line,) = listed(cli, "projects")
    assert (line["title"], line["requests"], line["usd"]) == ("Check the elms.", 3, approx(0.78))


@pytest.mark.parametrize("name", [".claude-trace/log-1.jsonl", ".traces/day/trace_1.jsonl", "traces.sqlite3"])
def test_logs_are_found_where_recorders_keep_them(cli, name):
    write(specimens.recorded()["claude-trace"], f"work/{name}")
    assert [line["requests"] for line in listed(cli, "work")] == [1]


@pytest.mark.parametrize("announces_itself", [True, False])
def test_a_forks_copied_history_is_counted_once(cli, announces_itself):
    parent = elms()
    os.utime(parent.save(), (1, 1))
    fork = TranscriptWriter(PEARS, second=3_600)
    if announces_itself:
        fork.entry("queue-operation")
    fork.records += [record | {"sessionId": PEARS} for record in parent.records]
    fork.parent = parent.parent
    fork.prompt("Try the other way.").reply(usage(read=100_000)).save()
    assert [(line["requests"], line["usd"]) for line in listed(cli, "projects")] == [
        (3, approx(0.78)),
        (1, approx(0.03)),
    ]


@pytest.mark.parametrize("folder", [f"projects/farm/{ELMS}/subagents", "projects/farm"])
def test_subagents_are_part_of_their_session(cli, folder):
    elms().save()
    TranscriptWriter(ELMS).prompt("Count.").reply(usage(uncached=10_000), "msg-sub").save(folder, "agent-a1")
    (line,) = listed(cli, "projects")
    assert (line["title"], line["requests"], line["usd"]) == ("Check the elms.", 4, approx(0.81))
    assert cli("cost", line["file"], "--json").lines[0]["usd"] == approx(0.81)


def test_neither_a_compaction_nor_a_rewind_is_a_miss(cli):
    transcript = TranscriptWriter(ELMS).prompt("One.").reply(usage(write=10_000))
    after_first = transcript.parent
    transcript.prompt("Two.").reply(usage(read=10_000, write=90_000))
    transcript.parent = after_first
    transcript.prompt("Two, otherwise.").reply(usage(read=10_000, write=50_000))
    transcript.parent = None
    transcript.entry("system", subtype="compact_boundary").prompt("A summary.").reply(usage(write=12_000)).save()
    assert listed(cli, "projects")[0]["lost_usd"] == 0


def test_the_users_title_outranks_the_clients(cli):
    transcript = elms().note("ai-title", aiTitle="Elm survey")
    transcript.save()
    assert listed(cli, "projects")[0]["title"] == "Elm survey"
    transcript.note("custom-title", customTitle="Sick elms").note("ai-title", aiTitle="Later").save()
    assert listed(cli, "projects")[0]["title"] == "Sick elms"


def test_a_command_is_the_title_only_if_nothing_else_was_typed(cli):
    transcript = TranscriptWriter(ELMS).prompt("<command-name>/init</command-name>")
    transcript.prompt("What the command stands for.", isMeta=True).reply(usage(uncached=10)).save()
    assert listed(cli, "projects")[0]["title"] == "/init"
    transcript.prompt("Now the elms.").save()
    assert listed(cli, "projects")[0]["title"] == "Now the elms."


def test_searches_and_further_turns_are_priced_as_by_cost(cli):
    turns = [usage(uncached=1_000), usage(uncached=5_000, output=200)]
    used = usage(uncached=6_000, output=200) | {"iterations": turns, "server_tool_use": {"web_search_requests": 2}}
    TranscriptWriter(ELMS).prompt("Look it up.").reply(used).save()
    assert listed(cli, "projects")[0]["usd"] == approx(0.041)


def test_an_unknown_price_is_said(cli):
    TranscriptWriter(ELMS).prompt("Hello.").reply(usage(uncached=10), model="house-model").save()
    assert listed(cli, "projects")[0]["usd"] is None
    assert "1 request of unknown price" in cli("sessions", "projects").out


@pytest.mark.parametrize(
    "saved",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n\r\n"),
        lambda data: data.decode().encode("utf-16"),
        lambda data: data.replace(b"Yes.", b"Cut \\ud83d"),
        lambda data: data + b'{"type": "assistant", "mess',
        gzip.compress,
    ],
)
def test_a_transcript_saved_another_way_gives_the_same_line(cli, saved):
    file = elms().save()
    clean = listed(cli, "projects")
    file.write_bytes(saved(file.read_bytes()))
    assert listed(cli, "projects") == clean


def test_an_applications_log_with_session_ids_is_not_taken_for_a_transcript(cli):
    write_log([record | {"type": "call", "sessionId": "s1"} for record in orchard_log()], "logs/own.jsonl")
    assert sum(line["usd"] for line in listed(cli, "logs")) == approx(0.051)


def test_a_recording_of_several_sessions_gives_a_line_for_each(cli):
    def turn(session_id, words, tokens):
        metadata = {"user_id": json.dumps({"session_id": session_id})}
        return exchange([user(words)], "Yes.", used=usage(uncached=tokens), metadata=metadata)

    write_log([turn(ELMS, "Elms?", 10), turn(PEARS, "Pears?", 20)], "logs/both.jsonl")
    lines = [(line["id"], line["title"], line["usd"]) for line in listed(cli, "logs")]
    assert lines == [(PEARS, "Pears?", approx(0.00006)), (ELMS, "Elms?", approx(0.00003))]


def test_a_damaged_line_is_named_and_the_rest_is_counted(cli):
    file = elms().save()
    file.write_text(file.read_text() + "{oops\n")
    ran = cli("sessions", "projects", "--json")
    assert (ran.status, ran.lines[0]["requests"]) == (2, 3)
    assert f"{file}: line 7" in ran.err


def test_any_log_is_a_session_and_other_files_are_passed_over(cli):
    write_log(orchard_log(), "logs/deep/orchard.jsonl")
    write(TOUR.read_text(), "logs/tour.json")
    write({"name": "no log"}, "logs/package.json")
    ran = cli("sessions", "logs", "--json")
    assert [(line["title"], line["requests"], line["usd"]) for line in ran.lines] == [
        ("Which trees are sick?", 6, approx(0.051))
    ]
    assert ran.status == 0
    assert "passed over 2 files" in ran.err


@pytest.mark.parametrize(
    ("arguments", "cause"), [((), "Claude Code has no sessions"), (("nowhere",), "no such folder")]
)
def test_nothing_to_list_is_an_error(cli, arguments, cause):
    ran = cli("sessions", *arguments)
    assert ran.status == 2
    assert cause in ran.err


@pytest.mark.parametrize("name", [ELMS, "e1e1e", "E1E1E1E1", "2026-12-01 11:00", "2026-12-01T09:00:00+00:00"])
def test_a_sessions_id_or_start_works_in_place_of_a_file(cli, projects, name):
    elms().save(projects / "orchard")
    pears().save(projects / "barn")
    assert cli("cost", name, "--json").lines[0]["usd"] == approx(0.78)


def test_an_id_that_fits_two_sessions_names_both(cli, projects):
    elms().save(projects / "orchard")
    pears().save(projects / "barn")
    ran = cli("cost", "e1e1")
    assert ran.status == 2
    assert ELMS in ran.err and PEARS in ran.err


def test_a_file_outranks_a_session_of_that_name(cli, projects):
    elms().save(projects / "orchard")
    write_log(orchard_log(), "e1e1")
    assert cli("cost", "e1e1", "--json").lines[0]["usd"] == approx(0.051)


@given(damaged(st.just(elms().note("ai-title", aiTitle="Elms").records), times=3))
def test_a_damaged_transcript_is_listed_or_named(cli, records):
    write_log(as_list(records), "projects/damaged.jsonl")
    ran = cli("sessions", "projects", "--since", "2000-01-01")
    assert ran.status == 0 or "projects" in ran.err
