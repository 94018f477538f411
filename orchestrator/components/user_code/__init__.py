"""A user's own code: finding it, fingerprinting it, and running it on any node."""

from orchestrator.components.user_code.loading import (
    INSTANCES,
    ComponentError,
    UserCode,
    as_input_error,
)
from orchestrator.components.user_code.option_files import OptionFiles
from orchestrator.components.user_code.snapshot import find_code
