"""Where a part of a prompt comes from."""

from enum import StrEnum

from msgspec import Struct


class Source(StrEnum):
    SYSTEM_PROMPT = "system prompt"
    SYSTEM_MESSAGES = "system messages"
    TOOLS = "tool definitions"
    MCP = "notices about MCP servers"
    INSTRUCTIONS = "CLAUDE.md"
    SKILLS = "skills"
    HOOKS = "hooks"
    ENVIRONMENT = "environment"
    REMINDERS = "reminders"
    COMMANDS = "local commands"
    SUMMARY = "compaction summary"
    USER = "the user's words"
    REPLIES = "replies"
    THINKING = "thinking"
    CALLS = "tool calls"
    RESULTS = "tool results"
    IMAGES = "images"
    DOCUMENTS = "documents"
    FRAMING = "the API's own framing"
    NOT_IN_FILE = "not in the file"
    SERVER_TURNS = "the server's own turns"
    OUTPUT = "output"


class Passage(Struct, frozen=True):
    """A run of text that has one source."""

    source: Source
    text: str
    title: str = ""  # only injected text has one
    server: str = ""  # the MCP server that it is about
    part_of: str = ""  # the title of all that it is a part of, as one server's instructions are

    @property
    def general_title(self) -> str:
        return self.part_of or self.title

    @property
    def injected(self) -> bool:
        """Whether a client program added it to what the user wrote."""
        return bool(self.title)
