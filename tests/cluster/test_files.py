"""The files in cluster/, against their linters and schemas."""

import json
import subprocess
import sys
from importlib import import_module
from importlib.resources import files
from pathlib import Path

import jsonschema
import yaml

from orchestrator.study.load import load_study
from tests.cluster.servers import ROOT

FOLDER = ROOT / "cluster"


def test_the_scripts_pass_shellcheck():
    shellcheck = Path(sys.executable).with_name("shellcheck")
    subprocess.run([shellcheck, *FOLDER.glob("*.sh"), ROOT / ".ci/run"], check=True)


def test_the_launcher_file_fits_rays_schema():
    schema = json.loads(files("ray").joinpath("autoscaler/ray-schema.json").read_text())
    jsonschema.validate(yaml.safe_load((FOLDER / "launcher.yaml").read_text()), schema)


def test_the_pinned_packages_hold_what_the_launchers_provider_imports():
    provider = yaml.safe_load((FOLDER / "launcher.yaml").read_text())["provider"]["type"]
    assert import_module(f"ray.autoscaler._private.{provider}.node_provider").AWSNodeProvider


def test_the_rayjob_runs_a_valid_experiment_on_the_pinned_ray():
    job = yaml.safe_load((FOLDER / "kuberay.yaml").read_text())["spec"]
    file, *overrides = job["entrypoint"].split()[4:]
    study = load_study(ROOT / file.removeprefix("/opt/bassline/"), overrides)
    trainers = job["rayClusterSpec"]["workerGroupSpecs"][1]["template"]["spec"]["containers"][0]
    assert study.shared.experiment.train.workers == int(
        trainers["resources"]["limits"]["nvidia.com/gpu"]
    )
    assert f"ray=={job['rayClusterSpec']['rayVersion']}" in (ROOT / "requirements.txt").read_text()
    assert study.shared.experiment.tracking_uri


def test_each_of_the_launchers_node_types_has_a_machine_image():
    kinds = yaml.safe_load((FOLDER / "launcher.yaml").read_text())["available_node_types"]
    assert all("ImageId" in kind["node_config"] for kind in kinds.values())
