"""The two ways in which a command fails, each with its exit status."""


class InputError(Exception):
    """The user's input is wrong (status 2). The message names the place and the remedy."""


class SettingError(InputError):
    """An input error in one key. `ResolvedConfig.error_context` adds the key's file and line."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


class StageError(Exception):
    """The input was accepted, but a stage or a trial could not finish (status 1)."""
