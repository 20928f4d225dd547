"""Two entries of the export menu: the redacted log, and the start of a lesson."""

from functools import partial
from typing import TYPE_CHECKING

from inspector.present.spans import sentence, stacked
from inspector.tui.screens.dialogs import Page

if TYPE_CHECKING:
    from inspector.tui.controllers.exporting import Exporting


async def export_redacted_log(exporting: "Exporting") -> None:
    """Says what the log still holds before it asks where to put it."""
    from inspector.present.redaction_summary import redaction_lines
    from inspector.redaction.redactor import redact

    workspace = exporting.workspace
    offers = {"enter": "export", "n": "replace tool names too"}
    answer: str | None = ""
    while answer in ("", "n"):
        lines: list[bytes] = []
        work = partial(
            redact, workspace.reports, lines.append, hide_tool_names=answer == "n", ignore=workspace.session.ignore
        )
        exporting.say("Redacting…", "dim")
        redaction = await exporting.in_thread(work)
        exporting.say("")
        if not redaction.kept_tool_names:
            offers.pop("n", None)
        told = [sentence(line) for line in redaction_lines(redaction, option="`n`")]
        if workspace.drafts.unsaved:
            told.append(sentence("Your unsaved edits are not in it.", "warning"))
        answer = await exporting.ask(Page("Redacted log", stacked(told), offers))
    if answer:
        await exporting.offer("the redacted log", ".redacted.jsonl", b"".join(lines).decode())


async def export_lesson(exporting: "Exporting") -> None:
    from inspector.lessons.starter import lesson_starter

    text = await exporting.in_thread(partial(lesson_starter, exporting.workspace, exporting.cursor))
    await exporting.offer("the lesson", ".toml", text)
