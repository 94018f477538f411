"""Give Ray's dashboard, and no other process, a home that holds a cluster file.

Without that file it queries cloud metadata addresses, even when usage statistics are off.
private.sh puts this folder on PYTHONPATH, so every Python of the cluster runs this as it starts.
"""

import os
import sys
from pathlib import Path

if any(argument.endswith("/ray/dashboard/dashboard.py") for argument in sys.orig_argv):
    if (token := Path.home() / ".ray/auth_token").exists():
        os.environ.setdefault("RAY_AUTH_TOKEN_PATH", str(token))
    os.environ["HOME"] = str(Path(__file__).parent)
