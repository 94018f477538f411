"""`doctor`."""

import json
import tempfile
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from orchestrator.cli.options import AsJson, TrustCode
from orchestrator.cli.run import Overrides
from orchestrator.errors import StageError


def doctor(
    file: Annotated[
        Path | None, typer.Argument(help="An experiment file.", metavar="[FILE]")
    ] = None,
    overrides: Overrides = None,
    trust_code: TrustCode = False,
    as_json: AsJson = False,
) -> None:
    """Check that this machine or cluster can run an experiment. Trains and stores nothing."""
    from orchestrator.cli.terminal import quiet_terminal
    from orchestrator.config.study import load_study
    from orchestrator.ray.node_doctor import examine
    from orchestrator.study.plan import make_plan

    study = file and load_study(file, overrides or [])
    plan = make_plan(study, download=True, trust_code=trust_code) if study else None
    found, log = [], Path(tempfile.mkdtemp(prefix="bassline-doctor-"), "doctor.log")
    with quiet_terminal(log) as bars:
        for own in examine(plan):
            found.append(own)
            line = f"{'ok' if own.ok else 'FAILED':<6}  {own.check:<10}  {own.node}: {own.detail}"
            bars.progress.console.print(line, style=None if own.ok else "red")
    failed = [own for own in found if not own.ok]
    if as_json:
        print(json.dumps({"ok": not failed, "checks": list(map(asdict, found))}, indent=2))
    if failed:
        raise StageError(f"{len(failed)} of {len(found)} checks failed. The log is {log}")
    log.unlink()
    log.parent.rmdir()
    if not as_json:
        print(f"All {len(found)} checks passed.")
