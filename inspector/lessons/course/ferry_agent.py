"""The agent of the lesson on holds. It has one fault, on purpose: its notice parts a call from its result."""

import json
from pathlib import Path

import anthropic

RESULTS = {"list_sailings": "09:15 full, 14:30 has 6 seats", "book_seats": "Booked, code HERON-42"}

settings = json.loads(Path(__file__).with_name("ferry.json").read_bytes())
messages = settings.pop("messages")
client = anthropic.Anthropic(max_retries=0)
notices = ["Pier 2 is closed."]

while True:
    reply = client.messages.create(**settings, messages=messages)
    calls = [block for block in reply.content if block.type == "tool_use"]
    if not calls:
        print(*(block.text for block in reply.content if block.type == "text"))
        break
    print("calling", *(call.name for call in calls))
    messages.append({"role": "assistant", "content": reply.content})
    if notices:
        messages.append({"role": "system", "content": notices.pop()})
    results = [{"type": "tool_result", "tool_use_id": call.id, "content": RESULTS[call.name]} for call in calls]
    messages.append({"role": "user", "content": results})
