"""Errors whose message is written for the person who will read it."""


class CallsheetError(Exception):
    """An expected failure: show the message as it is, without a stack trace."""


class BadInput(CallsheetError):
    """A file, setting or argument that its author has to mend."""


class Failure(CallsheetError):
    """Work that did not succeed. It fails its step, or goes back to the agent that called for it."""

    def __init__(self, message: str, *, fatal: bool = False) -> None:
        super().__init__(message)
        # A fatal failure, such as a refused key, is never handed to a calling agent to work around.
        self.fatal = fatal
        self.node: str | None = None  # where it began, once the engine has named it in the message


class Halt(Failure):
    """A deliberate stop: a spent limit or a rejection. The run ends as stopped and can be resumed."""

    def __init__(self, message: str, *, partial: object = None) -> None:
        super().__init__(message, fatal=True)
        self.partial = partial
