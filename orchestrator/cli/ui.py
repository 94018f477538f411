"""`bassline ui`: serve a storage's MLflow dashboard on loopback."""

import os
import socket
import sys
from contextlib import suppress
from typing import Annotated

import typer

from orchestrator.cli.options import Storage
from orchestrator.errors import InputError

DEFAULT_PORT = 5000


def ui(
    storage: Storage = "runs",
    port: Annotated[
        int | None,
        typer.Option(
            min=1, max=65535, help="The port to listen on; by default 5000, or a free one."
        ),
    ] = None,
) -> None:
    """Serve the MLflow dashboard, to this machine only."""
    from orchestrator.store.cache_store import Store
    from orchestrator.tracking.mirror import catch_up
    from orchestrator.tracking.mlflow_paths import ARTIFACTS, rebase_artifacts
    from orchestrator.tracking.runs import OFFLINE, latest_experiment

    store = Store(storage)
    catch_up(store)
    folder = store.local_folder
    if not (folder / "mlflow.db").exists():
        raise InputError(
            f"{folder} holds no mlflow.db. Give the `storage` of an experiment that has run."
        )
    rebase_artifacts(folder)
    port = _free_port(port)
    page = f"#/experiments/{latest_experiment(folder)}/runs"
    print(f"MLflow is starting at http://127.0.0.1:{port}/{page}\nCtrl-C ends it.", flush=True)
    database = f"sqlite:///{folder / 'mlflow.db'}"
    options = {
        "--app-name": "bassline",  # tracking/dashboard.py
        "--backend-store-uri": database,
        "--default-artifact-root": (folder / ARTIFACTS).as_uri(),
        "--host": "127.0.0.1",
        "--port": str(port),
        "--workers": "1",
        "--uvicorn-opts": "--log-level warning",
    }
    arguments = [word for option in options.items() for word in option]
    # The job runner would start a process for each of MLflow's own background tasks.
    environment = os.environ | OFFLINE | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    environment |= {"MLFLOW_TRACKING_URI": database, "PYTHONWARNINGS": "ignore"}
    command = [sys.executable, "-m", "mlflow", "server", "--no-serve-artifacts", *arguments]
    os.execve(sys.executable, command, environment)


def _free_port(asked: int | None) -> int:
    """Return the port that was asked for, or else the default one, or else any free one."""
    for port in [asked] if asked else [DEFAULT_PORT, 0]:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)) as probe:
            return probe.getsockname()[1]
    raise InputError(f"Port {asked} is in use, or not allowed. Give another, or leave --port out.")
