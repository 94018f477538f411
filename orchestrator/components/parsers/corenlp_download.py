"""Download the pinned release of CoreNLP with Maven, once per machine."""

import logging
import os
import shutil
import subprocess
from pathlib import Path

from orchestrator.data.downloads import conda_prefix, install_program, made_once
from orchestrator.errors import InputError, StageError
from orchestrator.store.fingerprints import cache_folder, file_hash, fingerprint

VERSION = "4.5.10"
# The fingerprint of its jars, so that a copy of them in CORENLP_HOME has the same cache key.
CHECKSUM = "01ea1b0167d15c5de5fa2b51"
_MAVEN = "maven", "3.9.16"  # conda-forge's package includes Java
# Named in full, or Maven would report any fault of the network as an unknown plugin.
_PLUGIN = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1"
_NAME = f"corenlp-{VERSION}"
_ARTIFACT = f"""<groupId>edu.stanford.nlp</groupId>
    <artifactId>stanford-corenlp</artifactId><version>{VERSION}</version>"""
_POM = f"""<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>bassline</groupId><artifactId>corenlp</artifactId><version>1</version>
  <dependencies>
    <dependency>{_ARTIFACT}</dependency>
    <dependency>{_ARTIFACT}<classifier>models</classifier></dependency>
  </dependencies>
</project>
"""


def fetched_folder() -> Path:
    """Return the folder of the downloaded CoreNLP, or raise an error that says how to get it."""
    if not (folder := cache_folder() / _NAME).is_dir():
        raise InputError(
            "CoreNLP is not on this machine. Get it with `bassline fetch corenlp`, or give your "
            "own: a folder in CORENLP_HOME, or a folder or a server's URL as graph.parser_model."
        )
    return folder


def find_java() -> str:
    """Find this machine's Java, or else the one that was fetched."""
    return shutil.which("java", path=_search_path()) or "java"


def fetch_corenlp() -> Path:
    """Get whichever of CoreNLP and Java this machine lacks, and return CoreNLP's folder."""
    if not shutil.which(find_java()):
        install_program(*_MAVEN)
    return made_once(_NAME, _copy_jars)


def _search_path() -> str:
    return os.pathsep.join([*os.get_exec_path(), str(conda_prefix(*_MAVEN) / "bin")])


def _copy_jars(target: Path) -> None:
    if not shutil.which("mvn"):
        install_program(*_MAVEN)
    logging.getLogger("bassline").info(
        f"Fetching CoreNLP {VERSION} (0.5 GB, GPL) into {cache_folder()}, once."
    )
    target.with_name("pom.xml").write_text(_POM)
    command = ["mvn", "--batch-mode", "--quiet", f"{_PLUGIN}:copy-dependencies"]
    # Use a temporary Maven repository, or the user's would keep a second copy of the jars.
    command += [f"-DoutputDirectory={target.name}", "-Dmaven.repo.local=repository"]
    environment = os.environ | {"PATH": _search_path()}
    maven = subprocess.run(
        command, cwd=target.parent, env=environment, capture_output=True, text=True
    )
    if maven.returncode:
        reason = " ".join((maven.stdout + maven.stderr).replace("[ERROR]", "").split()[:70])
        raise StageError(f"Maven could not fetch CoreNLP: {reason}")
    jar_hashes = [file_hash(str(jar.absolute())) for jar in sorted(target.iterdir())]
    if fingerprint(jar_hashes) != CHECKSUM:
        raise StageError("The download of CoreNLP fails its checksum. Try again.")
