"""`bassline init`: write an experiment file to start from."""

import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
import yaml

from orchestrator.cli.options import AsJson
from orchestrator.config.schema import Experiment
from orchestrator.errors import InputError


def init(
    data: Annotated[
        list[str] | None,
        typer.Argument(
            help="Your corpus: a file, glob, folder or URI. After it, settings for reading it, "
            "as in columns.source=body.",
            metavar="DATA",
        ),
    ] = None,
    output: Annotated[Path, typer.Option("--output", "-o", help="The file to write.")] = Path(
        "experiment.yaml"
    ),
    force: Annotated[bool, typer.Option("--force", help="Replace an existing experiment.")] = False,
    full: Annotated[
        bool, typer.Option("--full", help="Train every arm in full, however briefly.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write an experiment for your corpus. It compares a graph, no graph and controls."""
    from orchestrator.cli.data_arguments import parse_data_arguments
    from orchestrator.cli.starter.template import starter
    from orchestrator.machine.hardware import Machine

    if output.suffix.lower() not in (".yaml", ".yml"):
        raise InputError(f"--output {output}: an experiment file's name ends in .yaml.")
    if output.exists() and not force:
        raise InputError(f"{output} exists. Choose another name with --output, or add --force.")
    if output.exists() and _is_not_an_experiment(output, data or []):
        raise InputError(f"{output} is not an experiment file. Choose another name with --output.")
    corpus = parse_data_arguments(data) if data else None
    draft = starter(corpus, output, Machine.here(), full=full)
    try:
        output.parent.mkdir(parents=True, exist_ok=True)
        with output.open("w" if force else "x", encoding="utf-8") as file:
            file.write(draft.text)
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror}.") from None

    if as_json:
        details = {"budget": asdict(draft.budget), "warnings": draft.warnings}
        print(json.dumps({"path": str(output)} | details, indent=2))
        return
    for warning in draft.warnings:
        print(f"warning: {warning}", file=sys.stderr)
    minutes = draft.budget.minutes
    time = f" The first three should take roughly {minutes} minutes here." if minutes else ""
    design = "a graph, no graph and four controls"
    if draft.budget.base_steps:
        design = "a screen of a graph and two controls on one frozen base"
    print(f"Wrote {output}: {design}, with up to twelve seeds.{time}")
    print(f"Next: bassline run {shlex.quote(str(output))}")


def _is_not_an_experiment(file: Path, inputs: list[str]) -> bool:
    """Tell whether a file is the corpus, or YAML whose keys are mostly not an experiment's."""
    if any(Path(path).exists() and file.samefile(path) for path in inputs):
        return True
    try:
        root = next(yaml.compose_all(file.read_bytes(), yaml.SafeLoader), None)
    except yaml.YAMLError:  # such as an experiment with a typo
        return False
    if not isinstance(root, yaml.MappingNode):
        return isinstance(root, yaml.SequenceNode)
    experiment_keys = {*vars(Experiment()), "extends", "provenance"}
    foreign = [str(key.value).partition(".")[0] not in experiment_keys for key, _ in root.value]
    return 2 * sum(foreign) > len(foreign)
