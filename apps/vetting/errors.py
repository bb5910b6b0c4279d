from os import PathLike

from apps.core.errors import InputError


class RefusedInputError(InputError):
    """Input that gives the status ERROR. Programs read `code`; people read the cause."""

    def __init__(
        self, code: str, cause: str, path: str | PathLike[str] | None = None, line: int | None = None
    ) -> None:
        super().__init__(cause, path, line)
        self.code = code
