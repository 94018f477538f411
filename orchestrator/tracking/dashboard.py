"""MLflow's server as `bassline ui` runs it: every way into an experiment leads to its trials.

The page keeps its preferences in the browser. With none it opens on language-model traces, beside
a chat panel, so a script in the page sets them first.
"""

from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2.utils import htmlsafe_json_dumps

from orchestrator.tracking.trials_view import saved_state


def create_app() -> Any:
    """Make the server. `mlflow server --app-name bassline` finds this by its entry point."""
    from mlflow.server import app, fastapi_app

    app.before_request(_front_page)
    return fastapi_app.app


def _front_page() -> tuple[str, dict[str, str]] | None:
    """Answer a request for the page, and leave any other to MLflow."""
    from flask import current_app, request
    from mlflow import MlflowClient

    if request.path != "/":
        return None
    views = {
        experiment.experiment_id: state
        for experiment in MlflowClient().search_experiments()
        if (state := saved_state(experiment.tags))
    }
    script = files("orchestrator.tracking").joinpath("preferences.js").read_text("utf-8")
    head = f"<head><script>{{const views = {htmlsafe_json_dumps(views)};\n{script}}}</script>"
    page = Path(current_app.static_folder or "", "index.html").read_text("utf-8")
    return page.replace("<head>", head, 1), {"Cache-Control": "no-store"}
