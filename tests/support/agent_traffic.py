"""Builds small logs of an agent."""

from inspector.rules.examples import text
from scripts.transcripts import MODEL

BILLING = "x-anthropic-billing-header: cc_version=2.1.358;"
SUMMARY_START = "This session is being continued from a previous conversation."


def reminder(words):
    return text(f"<system-reminder>\n{words}\n</system-reminder>")


def user(*blocks):
    return {"role": "user", "content": [text(block) if isinstance(block, str) else block for block in blocks]}


def assistant(*blocks):
    return user(*blocks) | {"role": "assistant"}


def call(call_id, name, **inputs):
    return {"type": "tool_use", "id": call_id, "name": name, "input": inputs}


def result(call_id, content):
    return {"type": "tool_result", "tool_use_id": call_id, "content": content}


def tool(name):
    return {"name": name, "description": f"Use {name} on the orchard. " * 5, "input_schema": {"type": "object"}}


def usage(read=0, write=0, uncached=0, output=0, hour=0):
    return {
        "cache_read_input_tokens": read,
        "cache_creation_input_tokens": write,
        "input_tokens": uncached,
        "output_tokens": output,
        "cache_creation": {"ephemeral_1h_input_tokens": hour},
    }


def exchange(messages, *reply, used=None, model=MODEL, **settings):
    request = {"model": model, "max_tokens": 1024, **settings, "messages": list(messages)}
    response = {"type": "message", "model": model, **assistant(*reply), "usage": used}
    return {"request": request, "status": 200, "response": response}


def refused(messages, status=529, message="Overloaded", **settings):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": message}}
    return exchange(messages, **settings) | {"status": status, "response": error}


def token_count(words):
    url = "https://api.anthropic.com/v1/messages/count_tokens"
    request = {"model": MODEL, "messages": [user(words)]}
    return {"url": url, "request": request, "status": 200, "response": {"input_tokens": 9}}


def orchard_log():
    """A prompt that reads a file and asks an MCP server, a subagent, then a compaction and one more prompt."""
    head = {
        "system": [text(BILLING), text("You look after an orchard.")],
        "tools": [tool(name) for name in ("Read", "Agent", "Prune", "mcp__barn__find", "mcp__barn__book")],
    }
    rules = reminder("Codebase and user instructions are below.\n\nContents of /farm/CLAUDE.md (project):\n\nBe kind.")
    reading = [call("t1", "Read", file_path="/farm/trees.csv"), call("t2", "mcp__barn__find", query="ladder")]
    delegating = call("t3", "Agent", description="Count pears", prompt="Count the pears in row nine.")
    first = [user(rules, "Which trees are sick?")]
    second = [*first, assistant(*reading), user(result("t1", "oak,12,well\n" * 400), result("t2", "Behind the door."))]
    third = [*second, assistant(delegating), user(result("t3", "Forty pears."))]
    order = "Your task is to create a detailed summary of this talk, in <summary> tags."
    summary = f"{SUMMARY_START}\n\nSummary:\nTwo elms are sick.\n\nRecent messages are preserved."
    return [
        exchange(first, *reading, used=usage(uncached=1_000, output=100), **head),
        exchange(second, delegating, used=usage(uncached=4_000, output=100), **head),
        exchange([user(rules, "Count the pears in row nine.")], "Forty pears.", used=usage(uncached=500, output=20)),
        exchange(third, "Two elms.", used=usage(uncached=4_200, output=20), **head),
        exchange(
            [*third, assistant("Two elms."), user(order)],
            "<summary>\nTwo elms are sick.\n</summary>",
            used=usage(uncached=4_300, output=60),
            **head,
        ),
        exchange(
            [user(summary), assistant("Two elms."), user("Fell them.")],
            "Done.",
            used=usage(uncached=1_000, output=100),
            **head,
        ),
    ]
