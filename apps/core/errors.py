"""The failures that people see. Their text is shown as it is, so it names the cause."""

from os import PathLike


class OvergraftError(Exception):
    """A failure that needs no traceback."""


class InputError(OvergraftError):
    """Bad usage, configuration or input. Nothing was changed."""

    def __init__(self, cause: str, path: str | PathLike[str] | None = None, line: int | None = None) -> None:
        place = f"{path}, line {line}" if path and line else path
        super().__init__(f"{place}: {cause}" if place else cause)
        self.cause, self.path, self.line = cause, path, line


class WorkError(OvergraftError):
    """The input was acceptable, but the work could not be done."""


class OutageError(WorkError):
    """A provider or a sandbox stayed away. That says nothing of a candidate: it is no crash and no score."""
