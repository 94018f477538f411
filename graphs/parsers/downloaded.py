"""Find what bassline has downloaded on this machine. This package downloads nothing itself."""

import os
from pathlib import Path

from platformdirs import user_cache_path

SPACY_VERSION = "3.8.0"  # of the models that it downloads


def cache_folder() -> Path:
    return Path(os.environ.get("BASSLINE_CACHE") or user_cache_path("bassline")).expanduser()


def spacy_folder(name: str) -> Path:
    """Name the folder that holds a spaCy model once it is downloaded."""
    return cache_folder() / f"{name}-{SPACY_VERSION}"
