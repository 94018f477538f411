"""Download Reuters-21578 and FrameNet out of conda-forge's package of all NLTK's data.

The package unpacks to 3.6 GB, which takes minutes. But bzip2 compresses in independent blocks, so
one pass over the download keeps the pieces that hold these two corpora, and unpacks only those.
"""

import bz2
import logging
import os
import tarfile
import time
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from orchestrator.data.downloads.conda import Package, check_download, download, made_once
from orchestrator.errors import StageError
from orchestrator.store.fingerprints import cache_folder

NOTICE_SECONDS = 10
_BZIP2_HEADER = b"BZh9"


@dataclass(frozen=True)
class Piece:
    """A range of the package's bytes that decompresses alone and holds files of one corpus."""

    corpus: str
    start: int  # in the package, of a block that happens to begin at a whole byte
    end: int  # a few blocks past its last file
    skip: int  # the unpacked bytes before its first file's tar header
    files: int
    sha256: str  # of a bzip2 header followed by these bytes


# Data only, so this build serves every system.
PACKAGE = Package("linux-64", "nltk_data-2022.05.27-ha770c72_0.tar.bz2")
PIECES = (
    Piece(
        "reuters",
        start=4_397_898,
        end=7_600_000,
        skip=5_062_060,
        files=7_769,
        sha256="c1bc3b4148d4ea70a424bbb8c6544f0e2118747843fbcfe2cb9d17f98bd86a92",
    ),
    Piece(
        "framenet_v17",
        start=7_150_294,
        end=98_900_000,
        skip=386_330,
        files=14_909,
        sha256="be1f773cb841e5ab9ea20fb3622325849bfa5c315581036610ae272222dd69d3",
    ),
    Piece(
        "reuters",
        start=346_869_378,
        end=349_400_000,
        skip=8_991_667,
        files=3_019,
        sha256="34a1093f246a5d12e06f849ae2668bdf6d419c74023110656378f94a4a66fe8e",
    ),
)


def nltk_corpus(name: str) -> Path:
    """Find one of NLTK's corpora: the user's own folder under NLTK_DATA, or a download."""
    for root in filter(None, os.environ.get("NLTK_DATA", "").split(os.pathsep)):
        if (folder := Path(root, "corpora", name)).is_dir():
            return folder
    return made_once(name, lambda target: _unpack(name, target))


def _unpack(name: str, target: Path) -> None:
    folder, inside = made_once("nltk_data-pieces", _download_pieces), f"/corpora/{name}/"
    pieces = [piece for piece in PIECES if piece.corpus == name]
    progress = _Progress(f"Unpacking {name}", sum(piece.files for piece in pieces))
    for piece in pieces:
        with bz2.open(folder / piece.sha256) as data:
            data.seek(piece.skip)
            with tarfile.open(fileobj=data, mode="r|") as members:
                in_corpus = (member for member in members if inside in member.name)
                for member in islice(in_corpus, piece.files):
                    renamed = member.replace(name=member.name.partition(inside)[2])
                    members.extract(renamed, target, filter="data")
                    progress.advance(1)


def _download_pieces(folder: Path) -> None:
    """Save each piece as a bzip2 file, and stop the download after the last one."""
    folder.mkdir()
    progress = _Progress("Downloading", max(piece.end for piece in PIECES))
    logging.getLogger("bassline").info(
        f"Fetching Reuters and FrameNet into {cache_folder()}, once: {progress.total / 1e6:.0f} MB."
    )
    for piece in PIECES:
        (folder / piece.sha256).write_bytes(_BZIP2_HEADER)

    def write(chunk: bytes) -> None:
        for piece in PIECES:
            start, end = (max(offset - progress.done, 0) for offset in (piece.start, piece.end))
            if part := chunk[start:end]:
                with (folder / piece.sha256).open("ab") as file:
                    file.write(part)
        progress.advance(len(chunk))
        if progress.done >= progress.total:
            raise EOFError("the rest is not needed")

    try:
        download(PACKAGE, write)
    except StageError:
        if progress.done < progress.total:
            raise
    for piece in PIECES:
        check_download(PACKAGE, folder / piece.sha256, piece.sha256)


class _Progress:
    """Log the share of the work that is done, at most once in `NOTICE_SECONDS`."""

    def __init__(self, work: str, total: int) -> None:
        self.work, self.total, self.done = work, total, 0
        self.logged_at = time.monotonic()

    def advance(self, amount: int) -> None:
        self.done += amount
        if time.monotonic() - self.logged_at >= NOTICE_SECONDS:
            logging.getLogger("bassline").info(f"{self.work}: {min(self.done / self.total, 1):.0%}")
            self.logged_at = time.monotonic()
