import gc
import os

# Before anything imports MLflow; orchestrator.ray does the same for Ray.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["MLFLOW_MODEL_CATALOG_URI"] = ""
os.environ["HF_HUB_OFFLINE"] = "1"  # or `plan` would ask the hub about each backbone that it lacks

import pytest

from orchestrator.machine.processes import reduce_gc
from tests import tiny

reduce_gc()  # as bassline's own processes do


@pytest.fixture(autouse=True)
def _quick_collections():
    """Each training collects garbage, which would walk all of torch and MLflow every time."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def backbones(tmp_path_factory):
    """A function from a family's name to the folder of a tiny random backbone."""
    root = tmp_path_factory.mktemp("backbones")

    def folder(family):
        if not (root / family).exists():
            tiny.save_backbone(family, root / family)
        return root / family

    return folder
