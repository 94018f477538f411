"""Fetch servers from conda-forge into the user's cache: `python -m tests.cluster.programs NAME...`.

The tests have no network, so the Makefile runs this before them.
"""

import asyncio
import sys

from rattler import VirtualPackage, install, solve

from orchestrator.resources.downloads import made_once
from orchestrator.storage.fingerprints import cache_folder

VERSIONS = {"seaweedfs": "4.18", "postgresql": "18.6"}


def prefix(package):
    return cache_folder() / f"{package}-{VERSIONS[package]}"


def fetch(package):
    """Install a package with its dependencies, unless that has been done."""

    async def create(draft):
        spec = f"{package}=={VERSIONS[package]}"
        records = await solve(["conda-forge"], [spec], virtual_packages=VirtualPackage.detect())
        await install(
            records,
            draft,
            cache_dir=draft.with_name("packages"),
            alternative_target_prefix=prefix(package),
            show_progress=False,
        )

    made_once(prefix(package).name, lambda draft: asyncio.run(create(draft)))


# Found on import, because tests then point BASSLINE_CACHE at folders of their own.
_PREFIXES = {package: prefix(package) for package in VERSIONS}


def program(package, name):
    """Give the path of a fetched package's program, such as `program("postgresql", "initdb")`."""
    path = _PREFIXES[package] / "bin" / name
    assert path.exists(), f"{path} is missing: run `python -m tests.cluster.programs {package}`."
    return path


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        fetch(wanted)
