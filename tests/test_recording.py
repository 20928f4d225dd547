import asyncio
import json
import sys
from contextlib import asynccontextmanager
from pathlib import Path
from threading import Event

import aiohttp
import anthropic

from inspector.live.proxy import serving
from inspector.logs.log import Log
from inspector.rules.examples import ASK, user
from scripts.loopback import Answer, events, refusal
from tests.helpers import INSPECTOR, body, write

AGENT = """
import asyncio, sys
import anthropic

async def ask(client, n):
    messages = [{"role": "user", "content": f"{n} " + "snow " * 300_000}]
    async with client.messages.stream(model="claude-opus-5-5", max_tokens=9, messages=messages) as stream:
        assert await stream.get_final_text() == "Noted."

async def main():
    client = anthropic.AsyncAnthropic()
    await asyncio.gather(*(ask(client, n) for n in range(20)))

asyncio.run(main())
sys.exit(7)
"""


async def run(*arguments):
    process = await asyncio.create_subprocess_exec(*INSPECTOR, *map(str, arguments), stderr=asyncio.subprocess.PIPE)
    return (await process.communicate())[1].decode(), process.returncode


@asynccontextmanager
async def proxied(server):
    tapes = []
    async with serving(server.url, 0, tapes.append) as url, aiohttp.ClientSession(url) as client:
        yield client, url, tapes


async def test_twenty_concurrent_streams_are_logged_whole():
    summary, status = await run("record", "--output", "run.jsonl", "--", sys.executable, write(AGENT, "agent.py"))
    exchanges = list(Log("run.jsonl").read())
    assert (status, "Recorded 20 requests" in summary) == (7, True)
    assert sorted(int(x.request.messages[0].text.split()[0]) for x in exchanges) == list(range(20))
    assert {(x.content[0]["text"], x.failure, len(x.request.messages[0].text) // 10**5) for x in exchanges} == {
        ("Noted.", "", 15)
    }
    assert "dummy-key" not in Path("run.jsonl").read_text()


async def test_bytes_pass_unchanged_and_are_not_held_back(server):
    first, *rest = events("Open.")
    server.answers.append(Answer([first, gate := Event(), *rest]))
    sent = b'{ "messages":[], "n": 1.50 }'
    async with proxied(server) as (client, _, _):
        response = await client.post("/v1/messages?beta=true", data=sent, headers={"x-api-key": "dummy-key"})
        assert await response.content.readexactly(len(first)) == first
        gate.set()
        assert await response.content.read() == b"".join(rest)
    (received,) = server.received
    assert (received.path, received.body, received.headers["x-api-key"]) == (
        "/v1/messages?beta=true",
        sent,
        "dummy-key",
    )


async def test_cancelled_and_failed_calls_are_recorded(server):
    server.answers += [refusal(529, "overloaded_error", "Busy"), Answer([*events("The pass is")[:4], Event()])]
    async with proxied(server) as (client, url, tapes):
        await client.post("/v1/messages", json=body(ASK))
        async with anthropic.AsyncAnthropic(base_url=url).messages.stream(**body(user("Well?"))) as stream:
            async for _ in stream.text_stream:
                break
    failed, cancelled = (tape.exchange() for tape in tapes)
    assert (failed.status, failed.error_message) == (529, "Busy")
    assert "Cancelled" in cancelled.failure
    assert cancelled.content[0]["text"].startswith("The")


async def test_a_request_addressed_to_another_name_is_refused(server):
    async with proxied(server) as (client, url, _):
        response = await client.post("/v1/messages", json=body(ASK), headers={"host": "page.example"})
    assert (url.startswith("http://127.0.0.1:"), response.status, server.received) == (True, 403, [])


async def test_a_failure_to_record_does_not_reach_the_agent(server):
    agent = (
        "import os, urllib.request as web; url = os.environ['ANTHROPIC_BASE_URL'] + '/v1/messages'\n"
        "assert b'message_stop' in web.urlopen(url, b'not JSON').read()"
    )
    said, status = await run("record", "--output", "run.jsonl", "--", sys.executable, "-c", agent)
    assert (status, "not recorded" in said) == (0, True)


async def test_without_a_command_the_url_is_printed():
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*INSPECTOR, "record", "--output", "run.jsonl", stdout=pipe)
    url = (await process.stdout.readline()).decode().strip().removeprefix("export ANTHROPIC_BASE_URL=")
    async with aiohttp.ClientSession() as client:
        await (await client.post(f"{url}/v1/messages", json=body(ASK))).read()
    process.terminate()
    assert await process.wait() == 0
    assert json.loads(Path("run.jsonl").read_text())["request"] == body(ASK)


def test_a_request_file_is_not_appended_to(cli):
    assert cli("record", "--output", write(body(ASK)), "--", "true").status == 2
