"""What a form is made of."""

from collections.abc import Callable
from enum import Enum, auto
from typing import Generic, TypeAlias, TypeVar

from msgspec import Struct

from inspector.base.errors import InputError
from inspector.base.jsontext import loads_or_none
from inspector.base.values import Json, as_number

T = TypeVar("T")

Answers: TypeAlias = dict[str, str]  # by the name of the field

CHECKED = "yes"  # the answer of a box that is ticked; that of an empty one is ""


class FieldKind(Enum):
    LINE = auto()
    MESSAGE = auto()  # any number of lines, typed with the conversation in view
    LINES = auto()  # a list, with an item on each line
    CHOICE = auto()
    CHECK = auto()


class FormField(Struct, frozen=True):
    name: str
    label: str
    kind: FieldKind = FieldKind.LINE
    value: str = ""
    example: str = ""  # shown in an empty field or beside a box, and never part of the answer
    hint: str = ""  # shown while the field has the focus
    choices: dict[str, str] = {}  # each answer, with its label
    takes_others: bool = False  # an answer that is not among the choices may be typed


class Form(Struct, Generic[T], frozen=True):
    title: str
    fields: list[FormField]
    read: Callable[[Answers], T]  # raises `InputError` for answers that make no sense
    about: str = ""
    verb: str = "add"


def check_value(is_on: object) -> str:
    if is_on:
        return CHECKED
    return ""


def read_number(text: str, label: str) -> Json:
    """The number that was typed, with its spelling. Raises `InputError` if it is none."""
    number = loads_or_none(text)
    if as_number(number) is None:
        raise InputError(f"{label} must be a number.")
    return number


def read_integer(text: str, label: str) -> int:
    number = loads_or_none(text)
    if type(number) is not int:
        raise InputError(f"{label} must be a whole number.")
    return number


def read_list(text: str) -> list[str]:
    items = (item.strip() for item in text.split(","))
    return [item for item in items if item]
