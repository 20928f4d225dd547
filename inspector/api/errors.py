"""The one error that bad input raises."""


class InputError(ValueError):
    """Input that cannot be used. The message names the file, the place and the cause, as far as they are known."""

    def __init__(self, cause: str, line: int | None = None, column: int | None = None, file: str | None = None) -> None:
        super().__init__(cause)
        self.cause, self.line, self.column, self.file = cause, line, column, file

    def within(self, file: str | None = None, line: int = 1) -> "InputError":
        """The same error, for text that begins at `line` of `file`."""
        shifted = None if self.line is None and line == 1 else (self.line or 1) + line - 1
        return InputError(self.cause, shifted, self.column, self.file or file)

    def __str__(self) -> str:
        place = ", ".join(f"{unit} {n}" for unit, n in (("line", self.line), ("column", self.column)) if n)
        return ": ".join(part for part in (self.file, place, self.cause) if part)
