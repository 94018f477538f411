"""cluster/Dockerfile, as far as it can be checked without Docker."""

import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import pytest
import yaml
from docker.utils.build import exclude_paths

from tests.cluster.servers import ROOT

PACKAGES = "graphs", "nets", "orchestrator"


@dataclass(frozen=True)
class BuildStage:
    """The instructions from one `FROM` to the next."""

    instructions: list[tuple[str, str]]

    def texts(self, instruction):
        return [text for name, text in self.instructions if name == instruction]

    def words(self, instruction):
        return [shlex.split(text) for text in self.texts(instruction)]

    def commands(self):
        return [shlex.split(part) for text in self.texts("RUN") for part in text.split("&&")]

    def variables(self, instruction):
        return dict(word.split("=", 1) for words in self.words(instruction) for word in words)


def read_stages():
    """Split the Dockerfile at each `FROM`. The first part holds the global arguments."""
    stages = [BuildStage([])]
    for line in (ROOT / "cluster/Dockerfile").read_text().replace("\\\n", " ").splitlines():
        if line.strip() and not line.startswith("#"):
            instruction, text = line.split(maxsplit=1)
            if instruction == "FROM":
                stages.append(BuildStage([]))
            stages[-1].instructions.append((instruction, text))
    return stages


GLOBAL, BUILD, FINAL = read_stages()


@pytest.fixture(scope="module")
def context(tmp_path_factory):
    """The files that Docker's own client would send, given .dockerignore."""
    folder = tmp_path_factory.mktemp("context")
    for name in exclude_paths(str(ROOT), (ROOT / ".dockerignore").read_text().splitlines()):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    return folder


def package_files(root):
    files = (file for package in PACKAGES for file in (root / package).rglob("*"))
    return {
        file.relative_to(root)
        for file in files
        if file.is_file() and "__pycache__" not in file.parts
    }


def test_the_commands_pass_shellcheck():
    script = "\n".join([*BUILD.texts("RUN"), *FINAL.texts("RUN")])
    shellcheck = Path(sys.executable).with_name("shellcheck")
    subprocess.run([shellcheck, "--shell=sh", "-"], input=script, text=True, check=True)


def test_the_context_installs_with_every_file_of_the_packages(context, tmp_path):
    assert ["pip", "install", "--no-cache-dir", "--no-deps", "."] in BUILD.commands()
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--no-compile"]
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run([*pip, *offline, "--target", tmp_path, context], check=True)
    assert package_files(tmp_path) == package_files(ROOT)
    assert (tmp_path / "bin/bassline").exists()


def test_all_that_is_copied_is_in_the_context_or_made_by_the_build(context):
    made = {command[-1] for command in BUILD.commands()}
    for source, *rest in [*BUILD.words("COPY"), *FINAL.words("COPY")]:
        assert rest[0] in made if source == "--from=build" else (context / source).exists()
    environment, targets = FINAL.variables("ENV"), {copy[-1] for copy in FINAL.words("COPY")}
    assert environment["CORENLP_HOME"] in targets
    assert environment["PATH"].partition("/bin:")[0] in targets


def test_torch_is_the_pinned_one_and_built_for_the_images_cuda():
    words = [word for command in BUILD.commands() for word in command]
    (torch,) = (word for word in words if word.startswith("torch=="))
    assert re.search(rf"^{re.escape(torch)}\b", (ROOT / "requirements.txt").read_text(), re.M)
    major, minor, _ = GLOBAL.variables("ARG")["CUDA"].split(".")
    assert BUILD.variables("ARG")["WHEELS"] == f"cu{major}{minor}"


def test_the_rayjobs_experiment_is_in_the_image(context):
    entrypoint = yaml.safe_load((ROOT / "cluster/kuberay.yaml").read_text())["spec"]["entrypoint"]
    file = PurePosixPath(entrypoint.split()[4])
    ((source, target),) = (copy for copy in FINAL.words("COPY") if file.is_relative_to(copy[-1]))
    assert (context / source / file.relative_to(target)).is_file()


def test_the_image_has_what_kuberay_the_launcher_and_corenlp_run():
    (install,) = (command for command in FINAL.commands() if command[:2] == ["apt-get", "install"])
    assert {"default-jre-headless", "openssh-client", "python3", "rsync", "wget"} <= set(install)
    environment = FINAL.variables("ENV")
    assert FINAL.texts("USER") == ["1000"] and environment["HOME"] == "/home/ubuntu"
    assert (environment["RAY_AUTH_MODE"], environment["RAY_USAGE_STATS_ENABLED"]) == ("token", "0")
