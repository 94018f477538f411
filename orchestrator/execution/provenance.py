"""The versions of the code that is running."""

import platform
import subprocess
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from orchestrator.storage.formats import PROVENANCE

_PACKAGES = ("bassline", "torch", "transformers", "ray", "mlflow", "spacy", "stanza", "bert-score")


def provenance() -> dict[str, Any]:
    found = PROVENANCE.stamped({"python": platform.python_version()})
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):  # a job's copy of the code is not installed
            found[package] = version(package)
    checkout = Path(__file__).parents[2]
    if (checkout / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            command = ["git", "-C", str(checkout), "describe", "--always", "--dirty", "--abbrev=12"]
            found["commit"] = subprocess.check_output(command, text=True).strip()
    return found
