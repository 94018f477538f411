"""Refuse a platform that bassline cannot run on.

Installing runs this file as a script, before anything else is there, and with any Python 3.
"""

import platform
import sys

OLDEST, NEWEST = (3, 11), (3, 14)  # torch and Ray have no builds for a newer Python


def check_platform() -> None:
    if platform.system() == "Windows":
        sys.exit("bassline does not run on Windows itself, so install it inside WSL 2.")
    if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        sys.exit("bassline needs an arm64 Python on a Mac, as torch and Ray have no Intel builds.")
    if not OLDEST <= sys.version_info[:2] <= NEWEST:
        oldest, newest = (".".join(map(str, version)) for version in (OLDEST, NEWEST))
        sys.exit(f"bassline needs Python {oldest} to {newest}, not {platform.python_version()}.")


if __name__ == "__main__":
    check_platform()
