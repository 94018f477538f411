"""Write the copies of the experiment file among the results, and of the code that they name."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import yaml

from orchestrator.components.user_code import UserCode
from orchestrator.config.secrets import without_environment
from orchestrator.config.shared_base import base_section
from orchestrator.config.typed import ResolvedConfig
from orchestrator.store.formats import PROVENANCE
from orchestrator.store.owned_folder import Content
from orchestrator.study.plan import Plan
from orchestrator.study.publishing.model_folder import code_files
from orchestrator.study.trials import Trial

_DUMPER = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
_CODE_KEYS = ("model.kind", "graph.builder", "evaluate.metrics")


class ExperimentFiles:
    """The copies name the stored code, since the original may be edited or, in a job, deleted."""

    def __init__(self, plan: Plan) -> None:
        self.plan, self.code = plan, dict[str, Content]()
        copies = defaultdict[str, set[str]](set)
        for written, code in _named_code(plan):
            folder = f"code/{code.name}-{code.digest[:12]}"
            if f"{folder}/{code.entry}" not in self.code:
                self.code |= code_files(code, folder)
            copies[written].add(f"{folder}/{code.entry}:{code.name}")
        # An interpolation may stand for other code in each trial.
        self._copies = {written: min(paths) for written, paths in copies.items() if len(paths) == 1}

    def of_study(self, versions: dict[str, Any]) -> Content:
        return self._file(self.plan.study.written(), versions, "")

    def of_trial(self, trial: Trial) -> Content:
        """Build an experiment file that runs this trial and no other."""
        document = {key: section for key, section in trial.shown.items() if key != "sweep"}
        for section in "graph", "model":
            document[section] = document[section] | {"options": trial.options(section)}
        if trial.base:
            document["sweep"] = {"base": base_section(trial.base.shown, trial.shown)}
        document["evaluate"] = document["evaluate"] | {"reference": None}
        return self._file(document | {"name": f"{document['name']}-alone"}, {}, "../../")

    def _file(self, settings: dict[str, Any], versions: dict[str, Any], up: str) -> Content:
        def with_copies(value: Any, key: str) -> Any:
            if isinstance(value, dict):
                return {name: with_copies(item, f"{key}.{name}") for name, item in value.items()}
            if isinstance(value, list):
                return [with_copies(item, key) for item in value]
            is_stored = key.endswith(_CODE_KEYS) and value in self._copies
            return up + self._copies[value] if is_stored else value

        # The storage is repeated, to show whether the user has changed it.
        provenance = versions | PROVENANCE.stamped({"storage": settings["storage"]})
        document = with_copies(settings, "") | {"provenance": provenance}
        return Content.of(
            yaml.dump(document, Dumper=_DUMPER, sort_keys=False, allow_unicode=True).encode()
        )


def _named_code(plan: Plan) -> Iterator[tuple[str, UserCode]]:
    """Yield the code of every trial, finished or not, after each spelling of its name."""
    for _, run in plan.study.runs:
        system, experiment = plan.study.system(run), run.experiment
        if code := system.model.code:
            yield from _spellings(run, "model.kind", experiment.model.kind, code)
        if (linearizer := system.model.linearizer) and linearizer.code:
            named = str(experiment.model.linearizer)
            yield from _spellings(run, "model.linearizer", named, linearizer.code)
        if system.builder and (builder := system.builder.code):
            yield from _spellings(run, "graph.builder", experiment.graph.builder or "", builder)
    shared = plan.study.shared
    for code in (metric.code for metric in plan.study.metrics if metric.code):
        for name in shared.experiment.evaluate.metrics:
            if name.endswith(f":{code.name}"):
                yield from _spellings(shared, "evaluate.metrics", name, code)


def _spellings(
    run: ResolvedConfig, key: str, resolved: str, code: UserCode
) -> Iterator[tuple[str, UserCode]]:
    yield resolved, code
    yield without_environment(resolved), code
    written = getattr(run.given.get(tuple(key.split("."))), "value", "")
    if isinstance(written, list):
        written = next((name for name in written if name.endswith(f":{code.name}")), "")
    if "${" in written:
        yield written, code
