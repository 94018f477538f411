"""The two ways in which a command fails, each with its exit status."""


class InputError(Exception):
    """The user's input is wrong (status 2). The message names the place and the remedy."""


class StageError(Exception):
    """The input was accepted, but a stage or a trial could not finish (status 1)."""
