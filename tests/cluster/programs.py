"""Fetch servers from conda-forge into the user's cache: `python -m tests.cluster.programs NAME...`.

The tests have no network, so the Makefile runs this before them.
"""

import sys

from orchestrator.data.downloads import conda_prefix, install_program

VERSIONS = {"seaweedfs": "4.18", "postgresql": "18.6"}
# Found on import, because tests then point BASSLINE_CACHE at folders of their own.
_PREFIXES = {package: conda_prefix(package, version) for package, version in VERSIONS.items()}


def fetch(package):
    install_program(package, VERSIONS[package])


def program(package, name):
    """Give the path of a fetched package's program, such as `program("postgresql", "initdb")`."""
    path = _PREFIXES[package] / "bin" / name
    assert path.exists(), f"{path} is missing: run `python -m tests.cluster.programs {package}`."
    return path


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        fetch(wanted)
