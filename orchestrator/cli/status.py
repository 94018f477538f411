"""`bassline status`: whether an experiment is running, and how far each trial is."""

import json

from orchestrator.cli.options import AsJson, Results

_STATES = {
    "running": "It is running.",
    "finished": "It has finished.",
    "stopped": "It stopped before its end. The same command goes on from there.",
    "dead": "It is dead: its driver gives no sign. The same command goes on from there.",
}


def status(folder: Results, as_json: AsJson = False) -> None:
    """Say whether an experiment is running, and how far each trial is."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    from orchestrator.evaluation.results.run_folder import RunFolder
    from orchestrator.evaluation.results.status import read_status

    run = read_status(RunFolder.at(folder))
    if as_json:
        return print(json.dumps(run, indent=2))
    table = Table(
        Column("Trial", overflow="fold"),
        "Status",
        Column("Step", justify="right"),
        box=box.SIMPLE_HEAD,
    )
    for trial in run["trials"]:
        steps = "?" if trial["steps"] is None else trial["steps"]
        table.add_row(trial["name"], trial["status"], f"{trial['step']}/{steps}")
    was_cut_short = run["state"] != "finished" and run["progress"]
    last = f" Last seen at {run['progress']}" if was_cut_short else ""
    console = Console(markup=False, highlight=False, emoji=False)
    return console.print(table, _STATES[run["state"]] + last)
