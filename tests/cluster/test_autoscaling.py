"""Ray's real autoscaler, on its fake node provider: kuberay.yaml's cluster, with small nodes."""

import json
from pathlib import Path

import pytest
import yaml

from tests.cluster.servers import ROOT

RAYJOB = yaml.safe_load((ROOT / "cluster/kuberay.yaml").read_text())["spec"]
RESOURCES = [word for word in RAYJOB["entrypoint"].split() if word.startswith("resources.")]
SMOKE = ROOT / "experiments/smoke/smoke.yaml"
HEAD_ID = "f" * 51 + "00000"
PORT, DASHBOARD_PORT = 6380, 8266  # beside the other tests' head
NODE = {"CPU": 2, "object_store_memory": 100_000_000}
ROOM = """
from orchestrator.ray.cluster import connected

with connected():
    from orchestrator.ray.allocation import Allocation
    from orchestrator.ray.capacity import Capacity

    wanted = Allocation(100, 0.25)
    capacity = Capacity(is_local=False)
    print("room for", [wanted.room_on(capacity.nodes_for(wanted)) for _ in range(3)])
"""


def set_groups(cluster, *, parsers, trainers):
    """Write the most nodes that each group may have. The autoscaler reads this every round."""
    groups = {
        "ray.head.default": ({"CPU": 0}, 0),
        "parsers": (NODE, parsers),
        "trainers": (NODE | {"GPU": 1}, trainers),
    }
    provider = "ray.autoscaler._private.fake_multi_node.node_provider.FakeMultiNodeProvider"
    switches = (
        "launch_multiple",
        "use_node_id_as_ip",
        "disable_node_updaters",
        "disable_launch_config_check",
    )
    config = {
        "cluster_name": "fake",
        "max_workers": parsers + trainers,
        "idle_timeout_minutes": 2,
        "upscaling_speed": 1.0,
        "provider": dict.fromkeys(switches, True)
        | {"type": "external", "module": provider}
        | {"head_node_id": HEAD_ID, "gcs_address": cluster.address},
        "head_node_type": "ray.head.default",
        "available_node_types": {
            name: {"resources": resources, "node_config": {}, "min_workers": 0, "max_workers": most}
            for name, (resources, most) in groups.items()
        },
        "auth": {},
        "file_mounts": {},
        "cluster_synced_files": [],
    }
    steps = (
        "initialization",
        "setup",
        "head_setup",
        "worker_setup",
        "head_start_ray",
        "worker_start_ray",
    )
    for kind in steps:
        config[f"{kind}_commands"] = []
    (draft := cluster.folder / "draft.yaml").write_text(json.dumps(config))
    return draft.replace(cluster.folder / "autoscaling.yaml")


def start_head(cluster, *command, version):
    cluster.address = f"127.0.0.1:{PORT}"
    cluster.dashboard = f"http://127.0.0.1:{DASHBOARD_PORT}"
    return cluster.start(
        *command,
        *[f"--port={PORT}", f"--dashboard-port={DASHBOARD_PORT}"],
        *["--num-cpus=0", "--object-store-memory=100000000", "--dashboard-agent-listen-port=0"],
        f"--autoscaling-config={set_groups(cluster, parsers=1, trainers=0)}",
        RAY_FAKE_CLUSTER="1",
        RAY_enable_autoscaler_v2=str(int(version == 2)),
        AUTOSCALER_UPDATE_INTERVAL_S="1",
        RAY_CLOUD_INSTANCE_ID=HEAD_ID,
        RAY_OVERRIDE_NODE_ID_FOR_TESTING=HEAD_ID,
    )


@pytest.fixture
def smoke(tmp_path, backbones, empty_database):
    (tmp_path / "mlflow.db").write_bytes(empty_database.read_bytes())
    return SMOKE, *RESOURCES, f"storage={tmp_path}", f"model.backbone={backbones('t5')}"


def test_the_cluster_grows_from_nothing_and_never_falls_to_cpus(machine, smoke, tmp_path):
    assert RAYJOB["rayClusterSpec"]["autoscalerOptions"]["version"] == "v2" and RESOURCES
    head = start_head(machine, ROOT / "cluster/local.sh", version=2)
    head.until(lambda: "takes jobs" in head.output(), "the head")
    environment = json.dumps(yaml.safe_load(RAYJOB["runtimeEnvYAML"]))
    entry = RAYJOB["entrypoint"].split()[:4]
    job = machine.job("submit", "--runtime-env-json", environment, "--", *entry, *smoke)
    assert job.wait(600) == 0, job.output()
    results = json.loads((tmp_path / "smoke/results.json").read_text())
    assert [(t["status"], t["training"]["workers"]) for t in results["trials"]] == [("done", 2)]
    assert results["devices"]["train"] == ["CPU"] and (tmp_path / "smoke/report.html").exists()

    # A node with CPUs is up now, and could take the training.
    refused = machine.run(*smoke, "train.steps=3", "resources.train.gpus=1")
    assert refused.wait(300) == 2
    assert "needs 1 × (1 GPU), and the autoscaler cannot add that" in refused.output()

    set_groups(machine, parsers=1, trainers=1)
    failed = machine.run(*smoke, "train.steps=3")
    assert failed.wait(300) == 1 and "torch cannot use its GPU" in failed.output(), failed.output()
    assert len(list(tmp_path.glob("cache/models/*"))) == 1

    set_groups(machine, parsers=2, trainers=1)
    asking = machine.start("python", "-c", ROOM, RAY_ADDRESS=machine.address)
    assert asking.wait(300) == 0 and f"room for {[24] * 3}" in asking.output(), asking.output()


def test_the_first_autoscaler_cannot_be_asked_so_the_run_says_what_to_do(machine, smoke):
    ray_start = ROOT / "cluster/private.sh", "ray", "start", "--head", "--block"
    options = "--node-ip-address=127.0.0.1", "--include-dashboard=false"
    head = start_head(machine, *ray_start, *options, version=1)
    log = Path(machine.scratch, "ray/session_latest/logs/monitor.log")
    head.until(lambda: log.exists() and "Node status" in log.read_text(), "its first report")
    driver = machine.run(*smoke)
    assert driver.wait(300) == 2 and "RAY_enable_autoscaler_v2=1" in driver.output()
