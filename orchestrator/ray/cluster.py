"""Join the cluster that RAY_ADDRESS names, or start a private one on loopback."""

import json
import logging
import os
import secrets
import shutil
import signal
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from orchestrator.config.secrets import PRIVATE_VARIABLES
from orchestrator.errors import InputError, StageError
from orchestrator.machine.processes import ALLOCATOR
from orchestrator.ray.reaper import reaping

START_ATTEMPTS = 3
_RAY_SETTINGS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled",
    "RAY_GRAFANA_HOST": "DISABLED",
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.5",
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",  # checkpoints go by steps
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
    "RAY_TRAIN_WORKER_GROUP_START_TIMEOUT_S": "600",
    "RAY_ACCEL_ENV_VAR_OVERRIDE_ON_ZERO": "1",  # an actor that has no GPU sees none
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    # Tune would swallow Ctrl-C and return as if the sweep had ended.
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
}
_LOOPBACK_SETTINGS = {
    # Without this Ray asks a public address for its own, and listens on the network.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if os.uname().sysname == "Darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "RAY_AUTH_MODE": "token",
}
_JOB_CONFIG = "RAY_JOB_CONFIG_JSON_ENV_VAR"
_NICENESS = "RAY_worker_niceness"


def is_local() -> bool:
    return os.environ.get("RAY_ADDRESS", "local") in ("", "local")


def in_job() -> bool:
    """Tell whether this process was started by `ray job submit`."""
    return _JOB_CONFIG in os.environ


@contextmanager
def connected() -> Iterator[None]:
    """Connect to Ray for the duration of the block. A private cluster ends with it."""
    os.environ.update(_RAY_SETTINGS)
    if is_local():
        os.environ.update(_LOOPBACK_SETTINGS)
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray  # reads the settings above as it is imported

    sigterm_handler = signal.getsignal(signal.SIGTERM)
    with ExitStack() as cleanup:
        if is_local():
            cleanup.enter_context(_private_cluster())
        else:
            cleanup.callback(ray.shutdown)
            _join()
        signal.signal(signal.SIGTERM, sigterm_handler)  # Ray has installed one that aborts
        yield


def runtime_env(variables: dict[str, str]) -> dict[str, Any]:
    """Set workers up with these environment variables, and with those that all of ours need."""
    variables = variables | ALLOCATOR
    job = json.loads(os.environ.get(_JOB_CONFIG, "{}")).get("runtime_env", {})
    if _NICENESS not in job.get("env_vars", {}):  # Ray refuses to set a job's variable again
        # At Ray's default of 15, a thread gets 3% of a core that a busy process wants too.
        variables[_NICENESS] = os.environ.get(_NICENESS, "0")
    hook = "orchestrator.machine.processes.reduce_gc"
    return {"env_vars": variables, "worker_process_setup_hook": hook}


def _join() -> None:
    import ray

    private = {PRIVATE_VARIABLES: os.environ.get(PRIVATE_VARIABLES, "")}
    try:
        ray.init(runtime_env=runtime_env(_RAY_SETTINGS | private))
    except ConnectionError as error:
        problem = str(error).splitlines()[0]
        raise InputError(f"RAY_ADDRESS names a cluster that cannot be joined: {problem}") from None


@contextmanager
def _private_cluster() -> Iterator[None]:
    """Start Ray, with retries, and afterwards remove its processes and its session folder."""
    import ray

    for attempt in range(1, START_ATTEMPTS + 1):
        with (
            ExitStack() as leftovers,
            tempfile.TemporaryDirectory() as home,
            reaping(),
            ExitStack() as cleanup,
        ):
            cleanup.callback(ray.shutdown)
            try:
                # The session folder holds the workers' raw output. run.log has it without secrets.
                leftovers.callback(shutil.rmtree, _start(Path(home)), ignore_errors=True)
            except Exception as error:  # noqa: BLE001  (its time-outs are of no narrower class)
                problem = " ".join(str(error).split()).rstrip(".")[:300]
                traceback.print_exc()  # to the log
            else:
                yield
                return
        if attempt < START_ATTEMPTS:
            logging.getLogger("bassline").warning("Ray did not start in time. Trying again.")
    raise StageError(
        f"Ray did not start in {START_ATTEMPTS} tries: {problem}. The machine may be too busy, or "
        "short of memory or of space in its temporary folder. Nothing is lost: run it again."
    )


def _start(home: Path) -> str:
    """Start Ray, and return its session folder.

    Ray's daemons get a home that holds a cluster file, or they query cloud metadata addresses.
    """
    import ray
    from ray._private import parameter

    (home / "ray_bootstrap_config.yaml").write_text("{}")
    real_home, ray_params = str(Path.home()), parameter.RayParams
    os.environ["HOME"] = str(home)
    # `ray.init` has no argument for the agent's port, so two runs would ask for the same one.
    parameter.RayParams = partial(ray_params, dashboard_agent_listen_port=0)
    try:
        return ray.init(
            address="local",
            include_dashboard=False,
            object_store_memory=200 << 20,  # data goes through the store
            runtime_env=runtime_env({"HOME": real_home}),
        ).address_info["session_dir"]
    finally:
        os.environ["HOME"], parameter.RayParams = real_home, ray_params
