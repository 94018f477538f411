"""A user's components, named as `file.py:Name`.

- `snapshot`: collects the component's source files, and computes their cache key.
- `loading`: imports that snapshot on any node, and reports errors at the user's line.
- `option_files`: hashes the data files that the component's options name.
"""

from orchestrator.components.user_code.loading import (
    INSTANCES,
    ComponentError,
    UserCode,
    as_input_error,
)
from orchestrator.components.user_code.option_files import OptionFiles
from orchestrator.components.user_code.snapshot import find_code
