"""Parser models and corpora, fetched once per machine from pinned conda-forge packages."""

import asyncio
import hashlib
import importlib.util
import logging
import os
import shutil
import tarfile
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from orchestrator.errors import InputError, StageError
from orchestrator.storage.fingerprints import cache_folder


@dataclass(frozen=True)
class Package:
    subdir: str
    file: str
    sha256: str
    warning: str = ""  # for whoever waits


SPACY_VERSION = "3.8.0"
SPACY_MODELS = {
    name: Package("noarch", f"spacy-model-{name}-{SPACY_VERSION}-pyhd8ed1ab_0.conda", sha256)
    for name, sha256 in {
        "en_core_web_sm": "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121",
        "en_core_web_md": "7f17980c348cfb26040533a7f94aa228740375c5645256b1861a52a546f14a6c",
        "en_core_web_lg": "7f327ddbca8c1a72d9e2540dfdb11c1a6a0d2303b56d0f0f9420a8c8565850c5",
    }.items()
}
# Data only, so this build serves every system.
NLTK_DATA = Package(
    "linux-64",
    "nltk_data-2022.05.27-ha770c72_0.tar.bz2",
    "d29646b53ef23631c7ce77058ef4523531b31b307e960c5225a4af2c0690ef3e",
    "It comes in a package of 496 MB, which takes a few minutes to download and unpack.",
)


def spacy_model(name: str) -> str:
    """Find what to hand to `spacy.load`: a pinned download, a folder or an installed package."""
    if name not in SPACY_MODELS:
        if Path(name).is_dir() or (name.isidentifier() and importlib.util.find_spec(name)):
            return name
        raise InputError(
            f"spaCy model {name} is neither a folder nor installed. Install it with "
            f"`python -m spacy download {name}`, or use one of {', '.join(SPACY_MODELS)}."
        )

    def unpack(archive: Path, target: Path) -> None:
        from rattler.package_streaming import extract

        contents = archive.with_name("contents")
        extract(archive, contents)
        (contents / "site-packages" / name / f"{name}-{SPACY_VERSION}").rename(target)

    return str(_fetch(SPACY_MODELS[name], f"{name}-{SPACY_VERSION}", unpack))


def nltk_corpus(name: str) -> Path:
    """Find one of NLTK's corpora: the user's own folder under NLTK_DATA, or a download."""
    for root in filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep)):
        if (own := Path(root, "corpora", name)).is_dir():
            return own

    def unpack(archive: Path, target: Path) -> None:
        with tarfile.open(archive, "r:bz2") as members:
            for member in members:
                _, found, inside = member.name.partition(f"/corpora/{name}/")
                if found and member.isfile():
                    members.extract(member.replace(name=inside), target, filter="data")

    return _fetch(NLTK_DATA, name, unpack)


def _fetch(package: Package, name: str, unpack: Callable[[Path, Path], None]) -> Path:
    """Fetch a folder, which appears whole or not at all, however many processes ask together."""
    folder = cache_folder() / name
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if not folder.is_dir():
            archive, unpacked = Path(scratch, package.file), Path(scratch, name)
            notice = f"Fetching {name} into {folder.parent}, once. {package.warning}"
            logging.getLogger("bassline").info(notice.rstrip())
            _download(package, archive)
            unpack(archive, unpacked)
            shutil.move(unpacked, folder)
    return folder


def _download(package: Package, target: Path) -> None:
    from rattler import Channel, Client
    from rattler.package_streaming import download_to_path

    url = f"{Channel('conda-forge').base_url}{package.subdir}/{package.file}"
    try:
        asyncio.run(download_to_path(Client(), url, target))
    except Exception as error:  # rattler's errors share no narrower base class
        raise StageError(f"Could not download {package.file} from conda-forge: {error}") from error
    with target.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != package.sha256:
            raise StageError(f"The download of {package.file} fails its checksum. Try again.")
