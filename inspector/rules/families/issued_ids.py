"""Fields that must hold an id which the API issued."""

from collections.abc import Iterator

from inspector.api.message import nested_blocks
from inspector.api.path import Path
from inspector.api.wording import excerpt
from inspector.base.values import Json, as_list, dig
from inspector.rules.context import BlockSite, ParameterSite
from inspector.rules.examples import case
from inspector.rules.repairs.small import setting_to
from inspector.rules.rule import Family, Problem, Problems

family = Family("Parameters")

_PREVIOUS = "previous_message_id"


def _is_foreign(value: Json, prefix: str) -> bool:
    return isinstance(value, str) and not value.startswith(prefix)


def _wording(value: str, prefix: str) -> str:
    return f"`{excerpt(value, 40)}` is not an id that the API issued: those start with `{prefix}`."


def _ids_in(site: ParameterSite) -> Iterator[tuple[Path, Json, str]]:
    """Each id of a thread or a container: its place, its value, and how the API's start."""
    if site.name == "thread":
        yield (*site.path, _PREVIOUS), dig(site.value, _PREVIOUS) or None, "msg_"
        return
    yield site.path, site.value, "container_"
    yield (*site.path, "id"), dig(site.value, "id"), "container_"
    for n, skill in enumerate(as_list(dig(site.value, "skills"))):
        if dig(skill, "type") == "custom":
            yield (*site.path, "skills", n, "skill_id"), dig(skill, "skill_id"), "skill_"


@family.parameter(
    "diagnostics",
    "thread",
    "container",
    failing=case(diagnostics={_PREVIOUS: "turn-7"}),
    passing=case(diagnostics={_PREVIOUS: "msg_1"}),
)
def issued_id(site: ParameterSite) -> Problems:
    """`previous_message_id` is the `id` of an earlier reply, never one that the client made up. So too for the ids of
    containers, custom skills and files. A gateway may issue ids of its own, so this is an error only for `diagnostics`,
    where the refusal is on record."""
    if site.name != "diagnostics":
        for path, value, prefix in _ids_in(site):
            if _is_foreign(value, prefix):
                yield Problem(path, _wording(value, prefix), severity="warning")
        return
    path = (*site.path, _PREVIOUS)
    previous = dig(site.value, _PREVIOUS)
    if _is_foreign(previous, "msg_"):
        api_message = (
            f"diagnostics.{_PREVIOUS}: must be the `id` from a prior /v1/messages response (starts with `msg_`)"
        )
        fix = setting_to(path, None, "make it null, as on a first turn")
        yield Problem(path, _wording(previous, "msg_"), api_message, fix=fix)


@family.block.also(issued_id, "image", "document", "container_upload", "tool_result")
def _file_ids(site: BlockSite) -> Problems:
    for path, block in nested_blocks(site.block.fields, site.path):
        for place in (("file_id",), ("source", "file_id")):
            file_id = dig(block, *place)
            if _is_foreign(file_id, "file_"):
                yield Problem((*path, *place), _wording(file_id, "file_"), severity="warning")
