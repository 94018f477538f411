"""The Makefile's choice of torch, and the platforms that are refused."""

import os
import platform
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from orchestrator.platforms import NEWEST, OLDEST, check_platform

ROOT = Path(__file__).parents[2]
PIN = re.search(r"^torch==(.+)", (ROOT / "requirements.txt").read_text(), re.MULTILINE)[1]


@pytest.mark.parametrize(
    ("system", "machine", "python", "refusal"),
    [
        ("Windows", "AMD64", (3, 12), "WSL"),
        ("Darwin", "x86_64", (3, 12), "arm64"),
        ("Linux", "x86_64", (3, 15), "3.11 to 3.14"),
        ("Linux", "aarch64", (3, 10), "3.11 to 3.14"),
    ],
)
def test_a_platform_is_refused_in_one_sentence(monkeypatch, system, machine, python, refusal):
    check_platform()
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=refusal) as refused:
        patch.setattr(platform, "system", lambda: system)
        patch.setattr(platform, "machine", lambda: machine)
        patch.setattr(sys, "version_info", python)
        check_platform()
    assert ". " not in str(refused.value)


def test_pip_is_told_the_same_pythons():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">=3.{OLDEST[1]},<3.{NEWEST[1] + 1}"


@pytest.mark.skipif(
    sys.platform != "linux" or any(map(shutil.which, ("nvidia-smi", "sbatch"))),
    reason="only Linux without GPUs takes the CPU build",
)
def test_make_takes_the_cpu_build_of_the_pinned_torch_if_it_can(tmp_path):
    for name in "Makefile", "requirements.txt", "orchestrator/platforms.py":
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / name, tmp_path / name)
    (index := tmp_path / "index/torch").mkdir(parents=True)
    (tools := tmp_path / "tools").mkdir()

    def installed(*path):
        clean = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
        clean |= {"PATH": os.pathsep.join([*path, os.environ["PATH"]])}
        make = [
            "make",
            "environment",
            f"PYTHON={sys.executable}",
            f"CPU_WHEELS={index.parent.as_uri()}",
        ]
        subprocess.run(make, cwd=tmp_path, env=clean | {"PIP_CONFIG_FILE": os.devnull}, check=True)
        return [folder.name for folder in tmp_path.glob(".venv/lib/*/site-packages/torch-*")]

    assert installed() == []  # the index has nothing, and requirements.txt then gives CUDA's
    for version in f"{PIN}+cpu", "9.0.0+cpu":
        with zipfile.ZipFile(index / f"torch-{version}-py3-none-any.whl", "w") as wheel:
            files = {"METADATA": f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n"}
            for name, text in (files | {"WHEEL": "Wheel-Version: 1.0\n", "RECORD": ""}).items():
                wheel.writestr(f"torch-{version}.dist-info/{name}", text)
    links = [f'<a href="{wheel.name}">wheel</a>' for wheel in index.iterdir()]
    (index / "index.html").write_text("".join(links))
    (tools / "nvidia-smi").symlink_to(shutil.which("true"))
    assert installed(str(tools)) == []
    assert installed() == [f"torch-{PIN}+cpu.dist-info"]
