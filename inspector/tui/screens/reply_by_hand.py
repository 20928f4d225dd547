"""Asks the user to play the model, for a call that is held or for a request that is not to be sent."""

from inspector.base.jsontext import loads
from inspector.base.values import Json
from inspector.live.offline.answers import ERROR_TYPES
from inspector.live.offline.scripted_replies import written_answer
from inspector.present.spans import Spans
from inspector.prompt.prompt import Prompt
from inspector.tui.host import Host
from inspector.tui.keys import Fact
from inspector.tui.screens.dialogs import AskForReply, Choose, Menu, MenuEntry

ESTIMATE: Json = {"count": "estimate"}  # the one answer to a token count


async def ask_for_reply(host: Host, prompt: Prompt, about: Spans = (), *, has_reply: bool = False) -> Json:
    """Gives a reply as an entry of a list of replies, `ESTIMATE`, or None if the user backed out.

    With `has_reply`, the model's own has come already.
    """
    tools = [tool.name for tool in prompt.step.tools.all()]
    entries = [
        MenuEntry("t", "a text", "as the model's reply", "text"),
        MenuEntry("c", "a tool call", "of one of the request's tools", "call", available=bool(tools)),
    ]
    if prompt.request.envelope.counting:
        entries = [MenuEntry("n", "the estimate", "as the count", "estimate")]
    title = "Reply by hand, in place of this reply"
    if not has_reply:  # or the client has been told 200, to keep it waiting
        title = "Reply by hand, and send nothing"
        entries.append(MenuEntry("e", "an API error", "429, 529, 400…", "error"))
    match await host.ask(Menu(title, entries)):
        case "text":
            return await _ask_for_line(host, AskForReply("The model says", about, verb="reply")) or None
        case "estimate":
            return ESTIMATE
        case "call":
            return await _ask_for_call(host, tools, about)
        case "error":
            if status := await host.ask(Choose("Which error?", list(ERROR_TYPES), _error_line)):
                return {"error": status}
    return None


async def _ask_for_call(host: Host, tools: list[str], about: Spans) -> Json:
    name = await host.ask(Choose("Which tool?", tools, lambda name: ((name, "call"),)))
    if name is None:
        return None

    def call_with(text: str) -> Json:
        entry = {"tool": name, "input": loads(text)}
        written_answer(entry)
        return entry

    dialog = AskForReply(f"The input of {name}, in JSON", about, "{}", verb="reply", check=call_with)
    text = await _ask_for_line(host, dialog)
    return None if text is None else call_with(text)


async def _ask_for_line(host: Host, dialog: AskForReply) -> str | None:
    if Fact.HELD in host.situation().facts:
        dialog.why_not_saved = "this is for the agent, not for the file: enter gives it"
    return await host.ask(dialog)


def _error_line(status: int) -> Spans:
    return ((f"{status}  ", "number"), (ERROR_TYPES[status], ""))
