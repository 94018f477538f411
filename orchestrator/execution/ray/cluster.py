"""Joining the cluster that RAY_ADDRESS names, or starting a private one on loopback."""

import os
import secrets
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from orchestrator.errors import InputError

_ALWAYS = {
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
_LOOPBACK = {
    # Without this Ray asks a public address for its own, and listens on the network.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if os.uname().sysname == "Darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
    "RAY_AUTH_MODE": "token",
}
_WORKERS = {"worker_process_setup_hook": "orchestrator.resources.processes.reduce_gc"}


def is_local() -> bool:
    return os.environ.get("RAY_ADDRESS", "local") in ("", "local")


def in_job() -> bool:
    return "RAY_JOB_CONFIG_JSON_ENV_VAR" in os.environ


@contextmanager
def connected() -> Iterator[None]:
    os.environ.update(_ALWAYS)
    if is_local():
        os.environ.update(_LOOPBACK)
        os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    import ray  # reads the settings above as it is imported

    on_stop = signal.getsignal(signal.SIGTERM)
    with tempfile.TemporaryDirectory() as home:
        try:
            if is_local():
                _start(Path(home))
            else:
                _join()
            signal.signal(signal.SIGTERM, on_stop)  # Ray has put its own, which aborts
            yield
        finally:
            ray.shutdown()


def _join() -> None:
    import ray

    try:
        ray.init(runtime_env={"env_vars": _ALWAYS, **_WORKERS})
    except ConnectionError as error:
        problem = str(error).splitlines()[0]
        raise InputError(f"RAY_ADDRESS names a cluster that cannot be joined: {problem}") from None


def _start(home: Path) -> None:
    """Start Ray with a cluster file in its home, or its daemons query cloud metadata addresses."""
    import ray

    (home / "ray_bootstrap_config.yaml").write_text("{}")
    real = str(Path.home())
    os.environ["HOME"] = str(home)
    try:
        ray.init(
            address="local",
            include_dashboard=False,
            object_store_memory=200 << 20,  # data goes through the store
            runtime_env={"env_vars": {"HOME": real}, **_WORKERS},
        )
    finally:
        os.environ["HOME"] = real
