"""The private APIs of Ray and MLflow that bassline needs, for want of public ones.

Each test fails when its library changes what bassline relies on. None starts a cluster.
"""

import inspect
import shutil

import ray
from ray._private import parameter

from orchestrator.ray import autoscaler


def fields(message):
    return set(message.DESCRIPTOR.fields_by_name)


def test_ray_init_builds_its_params_through_the_attribute_that_is_patched():
    """ray/cluster.py patches `RayParams`, so that two private clusters get different ports."""
    assert "dashboard_agent_listen_port" in inspect.signature(parameter.RayParams).parameters
    source = inspect.getsource(ray.init)
    assert "ray._private.parameter.RayParams(" in source
    assert "dashboard_agent_listen_port" not in source, "pass it to ray.init, and drop the patch"


def test_a_cluster_file_at_home_is_what_spares_the_metadata_queries():
    """ray/cluster.py and cluster/private/ give Ray's dashboard a home with this file."""
    from ray._common.usage import usage_lib
    from ray.dashboard.modules.usage_stats import usage_stats_head

    assert '"~/ray_bootstrap_config.yaml"' in inspect.getsource(usage_stats_head)
    source = inspect.getsource(usage_lib.get_cluster_config_to_report)
    with_the_file, separator, _ = source.partition("except FileNotFoundError:")
    assert separator and "get_cloud_from_metadata_requests" not in with_the_file


def test_the_raw_status_says_which_placement_groups_are_infeasible():
    """ray/autoscaler.py reads the protobuf, since Ray's parsed status leaves these out."""
    from ray._raylet import InnerGcsClient  # to which `GcsClient` passes its calls

    assert hasattr(InnerGcsClient, "get_cluster_status")
    status = autoscaler.GetClusterStatusReply()
    answer, cluster = status.autoscaling_state, status.cluster_resource_state
    assert "last_seen_cluster_resource_state_version" in fields(answer)
    assert "details" in fields(answer.infeasible_gang_resource_requests.add())
    assert "cluster_resource_state_version" in fields(cluster)
    assert "details" in fields(cluster.pending_gang_resource_requests.add())


def test_the_raw_status_gives_the_head_and_the_free_room(monkeypatch):
    """ray/autoscaler.py tells a real second autoscaler by its head's instance id."""
    status = autoscaler.GetClusterStatusReply()
    nodes = status.cluster_resource_state.node_states
    head = nodes.add(total_resources={"node:__internal_head__": 1})
    for state in "RUNNING", "IDLE", "DEAD":
        nodes.add(status=state, available_resources={"CPU": 2})
    assert "fetch_from_server" in inspect.signature(autoscaler.is_autoscaler_v2).parameters
    monkeypatch.setattr(autoscaler, "is_autoscaler_v2", lambda **_: True)
    monkeypatch.setattr(autoscaler, "_status", lambda: status)
    assert autoscaler._free_room(autoscaler.Allocation(1, 1)) == 4
    assert autoscaler.version() is None
    head.instance_id = "head"
    assert autoscaler.version() == 2


def test_the_first_autoscaler_stores_its_node_types_under_the_key_that_is_read():
    """ray/autoscaler.py has no other way to tell that the first autoscaler can add nodes."""
    from ray.autoscaler._private import monitor
    from ray.autoscaler._private.autoscaler import AutoscalerSummary

    assert monitor.ray_constants.DEBUG_AUTOSCALING_STATUS == autoscaler.DEBUG_AUTOSCALING_STATUS
    source = inspect.getsource(monitor.Monitor)
    assert "DEBUG_AUTOSCALING_STATUS" in source and '"autoscaler_report"' in source
    assert "active_nodes" in AutoscalerSummary.__dataclass_fields__


def test_the_parsed_status_lists_pending_requests_and_launches():
    """ray/capacity.py says what a run waits for. Ray's state API would need the dashboard."""
    from ray.autoscaler.v2 import schema

    from orchestrator.ray import capacity

    requests = [schema.ResourceRequestByCount(bundle={"CPU": 2}, count=3)]
    demands = schema.ResourceDemandSummary(
        ray_task_actor_demand=[schema.RayTaskActorDemand(bundles_by_count=requests)]
    )
    failure = schema.LaunchRequest(
        instance_type_name="",
        ray_node_type_name="trainers",
        count=1,
        state=schema.LaunchRequest.Status.FAILED,
        request_ts_s=0,
        details="no quota",
    )
    status = schema.ClusterStatus(resource_demands=demands, failed_launches=[failure])
    assert capacity._pending_requests(status) == {capacity.Allocation(1, 2): 3}
    assert capacity._launches(status) == " The autoscaler could not start trainers: no quota."


def test_mlflow_reads_artifact_locations_from_the_columns_that_are_rewritten(
    empty_database, tmp_path
):
    """tracking/mlflow_paths.py uses SQL, since MLflow has no API to move artifacts."""
    from mlflow import MlflowClient

    from orchestrator.tracking.mlflow_paths import ARTIFACTS, rebase_artifacts

    client = MlflowClient(f"sqlite:///{shutil.copy(empty_database, tmp_path)}")
    experiment = client.create_experiment("tiny", (tmp_path / "old" / ARTIFACTS / "tiny").as_uri())
    run = client.create_run(experiment).info.run_id
    rebase_artifacts(tmp_path)
    location = (tmp_path / ARTIFACTS / "tiny").as_uri()
    assert client.get_experiment(experiment).artifact_location == location
    assert client.get_run(run).info.artifact_uri == f"{location}/{run}/artifacts"


def test_an_artifact_repository_can_be_opened_by_its_uri(tmp_path):
    """tracking/runs.py avoids the client, which caches a run's location even after it moves."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    (tmp_path / "files").mkdir()
    (tmp_path / "files/a.txt").write_text("text")
    repository = get_artifact_repository((tmp_path / "run").as_uri(), "sqlite://")
    repository.log_artifacts(str(tmp_path / "files"))
    assert (tmp_path / "run/a.txt").read_text() == "text"


def test_ray_train_still_sets_torch_up_in_on_start_and_through_env():
    from ray.train.torch import TorchConfig

    on_start = TorchConfig().backend_cls.on_start
    assert list(inspect.signature(on_start).parameters)[1:] == ["worker_group", "backend_config"]
    assert TorchConfig().init_method == "env" and '"env://"' in inspect.getsource(on_start)


def test_torch_still_looks_a_rendezvous_up_in_its_handlers(tmp_path, monkeypatch):
    from torch import distributed as dist
    from torch.distributed.rendezvous import _rendezvous_handlers as handlers

    from orchestrator.ray.train_workers import _meet_at

    monkeypatch.setitem(handlers, "env", handlers["env"])  # so that it is put back
    _meet_at(f"file://{tmp_path}/meeting")
    store, rank, workers = next(dist.rendezvous("env://", 0, 1))
    assert isinstance(store, dist.FileStore) and (rank, workers) == (0, 1)
