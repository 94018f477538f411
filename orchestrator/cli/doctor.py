"""`bassline doctor`: check that a machine or cluster can run an experiment."""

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
    from orchestrator.ray.node_doctor import run_checks
    from orchestrator.study.load import load_study
    from orchestrator.study.plan import plan_without_cache

    plan = None
    if file:
        plan = plan_without_cache(load_study(file, overrides or []), trust_code=trust_code)
    log = Path(tempfile.mkdtemp(prefix="bassline-doctor-"), "doctor.log")
    results = []
    with quiet_terminal(log) as bars:
        for result in run_checks(plan):
            results.append(result)
            status, style = ("ok", None) if result.ok else ("FAILED", "red")
            line = f"{status:<6}  {result.check:<10}  {result.node}: {result.detail}"
            bars.progress.console.print(line, style=style)
    failed = [result for result in results if not result.ok]
    if as_json:
        print(json.dumps({"ok": not failed, "checks": list(map(asdict, results))}, indent=2))
    if failed:
        raise StageError(f"{len(failed)} of {len(results)} checks failed. The log is {log}")
    log.unlink()
    log.parent.rmdir()
    if not as_json:
        print(f"All {len(results)} checks passed.")
