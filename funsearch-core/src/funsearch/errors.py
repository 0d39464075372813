"""Every error that we raise on purpose. Each message names the cause and, where there is one, the fix."""

from enum import StrEnum


class Status(StrEnum):
    """What became of a program. Everything after DUPLICATE is a reason for rejection."""

    OK = "ok"
    PENDING = "pending"
    DUPLICATE = "duplicate"
    NO_CODE = "no_code"
    BAD_EDIT = "bad_edit"
    CUT_OFF = "cut_off"
    SYNTAX_ERROR = "syntax_error"
    TOO_LONG = "too_long"
    CALLS_PARENT = "calls_parent"
    RANDOM = "random"
    FORBIDDEN = "forbidden"
    EXCEPTION = "exception"
    BAD_PRIORITY = "bad_priority"
    TIMEOUT = "timeout"
    MEMORY = "memory"
    OUTPUT = "output"
    CRASH = "crash"
    INVALID = "invalid"
    NO_SOLUTION = "no_solution"
    NO_GAIN = "no_gain"
    BEHIND = "behind"
    PLUGIN_FAULT = "plugin_fault"


class FunSearchError(Exception):
    """A failure that the user can act on. The command line prints it and exits 1."""


class UsageError(FunSearchError):
    """A wrong option, setting, name or instance. The command line exits 2."""


class ReroutingOption(UsageError):
    """An option with which litellm would ask another model than the one that was named."""


class PluginError(FunSearchError):
    """A plugin failed to load, or one of its hooks raised."""


class InvalidSolution(FunSearchError):
    """Raised by `funsearch_evaluate`, saying what is wrong with the solution."""


class Rejected(FunSearchError):
    """A program gets no score, for the reason named by `status`."""

    def __init__(self, status: Status, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return self.message


class ModelError(FunSearchError):
    """A request that will fail again as it stands, such as one with a wrong key. It ends the run."""


class ModelUnavailable(ModelError):
    """A request that may work later: a rate limit, a server error, a lost connection.

    `billed` says that the provider may have charged for it, as after a timeout.
    """

    def __init__(self, message: str = "", *, retry_after: float | None = None, billed: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.billed = billed


class PromptTooLong(ModelError):
    """The prompt does not fit the model's context. The search builds a smaller one."""
