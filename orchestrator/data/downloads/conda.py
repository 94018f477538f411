"""Download pinned conda-forge packages, such as spaCy's models, into the machine's cache."""

import asyncio
import hashlib
import importlib.util
import logging
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from filelock import FileLock

from graphs.parsers.downloaded import SPACY_VERSION, spacy_folder
from orchestrator.errors import InputError, StageError
from orchestrator.store.fingerprints import cache_folder


@dataclass(frozen=True)
class Package:
    subdir: str
    file: str


SPACY_MODELS = {  # with the SHA-256 of each one's package
    "en_core_web_sm": "27649bd0e680285e186c71d8e3e7ac393a6ead2b857b5fb45e391579280e4121",
    "en_core_web_md": "7f17980c348cfb26040533a7f94aa228740375c5645256b1861a52a546f14a6c",
    "en_core_web_lg": "7f327ddbca8c1a72d9e2540dfdb11c1a6a0d2303b56d0f0f9420a8c8565850c5",
}


def spacy_model(name: str) -> str:
    """Resolve a model's name for `spacy.load`: a pinned download, a folder or a package."""
    if name not in SPACY_MODELS:
        if Path(name).is_dir() or (name.isidentifier() and importlib.util.find_spec(name)):
            return name
        raise InputError(
            f"spaCy model {name} is neither a folder nor installed. Install it with "
            f"`python -m spacy download {name}`, or use one of {', '.join(SPACY_MODELS)}."
        )

    def unpack(target: Path) -> None:
        from rattler.package_streaming import extract

        package = Package("noarch", f"spacy-model-{name}-{SPACY_VERSION}-pyhd8ed1ab_0.conda")
        archive, contents = target.with_name(package.file), target.with_name("contents")
        logging.getLogger("bassline").info(f"Fetching {name} into {cache_folder()}, once.")
        with archive.open("wb") as file:
            download(package, file.write)
        check_download(package, archive, SPACY_MODELS[name])
        extract(archive, contents)
        (contents / "site-packages" / name / f"{name}-{SPACY_VERSION}").rename(target)

    return str(made_once(spacy_folder(name).name, unpack))


def lacks_spacy_model(name: str) -> bool:
    """Tell whether `spacy_model` would have to download this model."""
    return name in SPACY_MODELS and not spacy_folder(name).is_dir()


def conda_prefix(package: str, version: str) -> Path:
    """Name the folder that `install_program` fills."""
    return cache_folder() / f"{package}-{version}"


def install_program(package: str, version: str) -> Path:
    """Install a package with all that it depends on, unless that has been done."""
    from rattler import VirtualPackage, install, solve

    prefix = conda_prefix(package, version)

    async def create(draft: Path) -> None:
        logging.getLogger("bassline").info(f"Fetching {package} into {cache_folder()}, once.")
        spec, system = f"{package}=={version}", VirtualPackage.detect()
        try:
            await install(
                await solve(["conda-forge"], [spec], virtual_packages=system),
                draft,
                cache_dir=draft.with_name("packages"),
                alternative_target_prefix=prefix,
                show_progress=False,
            )
        except Exception as error:  # rattler's errors share no narrower base class
            raise StageError(f"Could not install {package} from conda-forge: {error}") from error

    return made_once(prefix.name, lambda draft: asyncio.run(create(draft)))


def made_once(name: str, make: Callable[[Path], None]) -> Path:
    """Return a cache folder, which `make` builds atomically and under a lock if it is missing."""
    folder = cache_folder() / name
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"), tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        if not folder.is_dir():
            draft = Path(scratch, name)
            make(draft)
            shutil.move(draft, folder)
    return folder


def download(package: Package, write: Callable[[bytes], object]) -> None:
    """Stream a package to `write`. If that raises, the download stops."""
    from rattler import Channel, Client
    from rattler.package_streaming import download_to_writer

    url = f"{Channel('conda-forge').base_url}{package.subdir}/{package.file}"
    try:
        asyncio.run(download_to_writer(Client(), url, SimpleNamespace(write=write)))
    except Exception as error:  # rattler's errors share no narrower base class
        raise StageError(f"Could not download {package.file} from conda-forge: {error}") from error


def check_download(package: Package, path: Path, sha256: str) -> None:
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() != sha256:
            raise StageError(f"The download of {package.file} fails its checksum. Try again.")
