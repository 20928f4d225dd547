"""The one error that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the place and the cause, as far as they are known."""

    def __init__(self, cause: str, line: int | None = None, column: int | None = None, file: str | None = None) -> None:
        super().__init__(cause)
        self.cause = cause
        self.line = line
        self.column = column
        self.file = file

    def within(self, file: str | None = None, line: int = 1) -> "InputError":
        """The same error, of the same class, for text that begins at `line` of `file`."""
        shifted = self.line
        if line != 1:
            shifted = (self.line or 1) + line - 1
        return type(self)(self.cause, line=shifted, column=self.column, file=self.file or file)

    def __str__(self) -> str:
        place = []
        if self.line:
            place.append(f"line {self.line}")
        if self.column:
            place.append(f"column {self.column}")
        parts = (self.file, ", ".join(place), self.cause)
        return ": ".join(part for part in parts if part)


@contextmanager
def naming(file: str) -> Iterator[None]:
    """Gives whatever goes wrong with a file that file's name."""
    try:
        yield
    except InputError as error:
        raise error.within(file) from None
    except OSError as error:
        cause = error.strerror or str(error)
        raise InputError(cause.lower(), file=file) from None
    except MemoryError:
        raise InputError("there is not enough memory to read it", file=file) from None
