"""Record the versions of bassline and of its libraries."""

import platform
import subprocess
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from orchestrator.store.formats import PROVENANCE

_PACKAGES = ("bassline", "torch", "transformers", "ray", "mlflow", "spacy", "stanza", "bert-score")


def provenance() -> dict[str, Any]:
    versions = PROVENANCE.stamped({"python": platform.python_version()})
    for package in _PACKAGES:
        with suppress(PackageNotFoundError):  # a job's copy of the code is not installed
            versions[package] = version(package)
    if ((checkout := Path(__file__).parents[3]) / ".git").exists() and (
        commit := commit_of(checkout)
    ):
        versions["commit"] = commit
    return versions


def commit_of(folder: Path) -> str | None:
    """Name the git commit that a folder is at, with `-dirty` after it if files have changed."""
    command = [
        "git",
        "-C",
        str(folder),
        "describe",
        "--always",
        "--dirty",
        "--abbrev=12",
        "--exclude=*",
    ]
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    return None
