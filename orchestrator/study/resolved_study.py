"""Find and fingerprint the files, models and code that a study names, each once."""

from functools import cache, partial
from pathlib import Path

from nets.data.prompts import GRAPH, SOURCE, placeholder_fault, placeholders, with_source_named
from orchestrator.components.backbones import find_backbone
from orchestrator.components.hub_models import Pretrained, needs_own_code, read_json
from orchestrator.components.metrics import COLUMNS, METRICS, Metric, find_metrics
from orchestrator.components.system import System, find_model
from orchestrator.components.user_code import as_input_error
from orchestrator.config.schema import SystemSettings
from orchestrator.config.study import Study
from orchestrator.config.typed import ResolvedConfig
from orchestrator.data.given_graphs import DEFAULT_COLUMN
from orchestrator.data.splits import Splits
from orchestrator.errors import InputError
from orchestrator.stages.imported import checksum_of
from orchestrator.stages.read import Read
from orchestrator.stages.truncation import Truncation
from orchestrator.store.cache_store import Store
from orchestrator.study.backbone_code import adopt_backbone_code
from orchestrator.study.model_settings import prompt_for
from orchestrator.study.moved_inputs import follow_moved_inputs
from orchestrator.study.prompt_checks import check_placeholders


class ResolvedStudy(Study):
    """A study with its inputs. All plans of a run mean the files as they were when it began."""

    def __init__(self, study: Study, *, download: bool, trust_code: bool = False) -> None:
        super().__init__(study.shared, study.design, study.runs, study.base)
        follow_moved_inputs(study)
        for run in study.configs:
            adopt_backbone_code(run, trusted=trust_code)
        self.store = Store(study.shared.experiment.storage)
        self.backbone = cache(partial(find_backbone, download=download))
        self.checksum = cache(checksum_of)
        self._corpora = Splits()
        self._splits: dict[str, dict[str, Read]] = {}
        self._reads: dict[str, Read] = {}
        self._systems: dict[str, System] = {}
        self.metrics = planned_metrics(study.shared)
        for run in study.configs:  # a missing file is reported before any download
            self.system(run)
            self.splits(run)
        self.writes_graphs = any(self.system(run).model.linearizer for _, run in study.runs)
        self._check_options()
        check_placeholders([run for _, run in study.runs])
        shared, self.other_models = study.shared, dict[str, Pretrained]()
        with shared.error_context("evaluate"):
            self.metrics = tuple(
                metric.configured(shared.experiment.evaluate, download=download)
                for metric in self.metrics
            )
        for name, settings in shared.experiment.evaluate.systems.items():
            with shared.error_context(f"evaluate.systems.{name}"):
                self.other_models[name] = _find_other_model(settings, download=download)

    def metrics_of(self, *, has_graph: bool) -> tuple[Metric, ...]:
        """List a system's metrics.

        Baselines have no log-likelihood. If that is all that the study measures, they and the
        models without a graph get ROUGE, which shows whether those models are any good.
        """
        evaluate = self.shared.experiment.evaluate
        has_rivals = evaluate.baselines or evaluate.predictions or evaluate.systems
        if has_rivals and not has_graph and all(metric.needs_model for metric in self.metrics):
            return METRICS["rouge"], *self.metrics
        return self.metrics

    def splits(self, run: ResolvedConfig) -> dict[str, Read]:
        """Find the splits, by key under `data`. There is always a `train` and a `test`."""
        data = run.experiment.data
        if (key := repr(data)) not in self._splits:
            reads = {
                name: Read(corpus, name in ("train", "validation"))
                for name, corpus in self._corpora.of(data, run.error_context).items()
            }
            first = self.runs[0][1]
            if self.base and data == self.base.experiment.data != first.experiment.data:
                # Whatever data a base has, it must not train on what the arms are tested on.
                tests = {n: read for n, read in self.splits(first).items() if n.startswith("test")}
                reads = {n: read for n, read in reads.items() if not n.startswith("test")} | tests
            self._splits[key] = {
                name: self._reads.setdefault(read.key, read) for name, read in reads.items()
            }
        return self._splits[key]

    def system(self, run: ResolvedConfig) -> System:
        model, graph = run.experiment.model, run.experiment.graph
        if (
            key := repr(
                (model.kind, model.options, model.linearizer, model.max_graph_tokens, graph)
            )
        ) not in self._systems:
            with run.error_context("model.kind"), as_input_error():
                network = find_model(model)
            key_to_blame = "graph.builder" if graph.builder else "graph"
            with run.error_context(key_to_blame), as_input_error():
                self._systems[key] = System.of(network, graph)
        return self._systems[key]

    def truncation(self, run: ResolvedConfig) -> Truncation:
        data, model = run.experiment.data, run.experiment.model
        with run.error_context("model.backbone"):
            backbone = self.backbone(model.backbone)
        prompt = prompt_for(model, backbone)
        return Truncation(backbone, data.max_source_tokens, prompt, even=data.truncation == "even")

    def graph_column(self, run: ResolvedConfig, split: str) -> str:
        corpus = self._corpora.of(run.experiment.data, run.error_context)[split]
        return corpus.source.columns.graph or DEFAULT_COLUMN

    def _check_options(self) -> None:
        """Refuse an option that no trial's component takes. One may serve some trials only."""
        runs = [run for _, run in self.runs]
        options = {
            setting.name: setting
            for run in runs
            for setting in run.given.values()
            if setting.key[1:2] == ("options",)
        }
        for name, setting in options.items():
            if not any(setting.key in run.given and self.system(run).uses(name) for run in runs):
                owner = "graph.builder" if name.startswith("graph") else "model.kind"
                raise InputError(
                    f"{setting.origin}: no {owner} of this experiment takes {name}. Options are "
                    "the keyword arguments of your own function or class."
                )


def planned_metrics(shared: ResolvedConfig) -> tuple[Metric, ...]:
    """Find the metrics, and spell `evaluate.primary_metric` as its own metric does."""
    evaluate = shared.experiment.evaluate
    with shared.error_context("evaluate.metrics"), as_input_error():
        metrics = find_metrics(evaluate.metrics)
    judged = [
        name for metric in metrics for name, column in metric.columns.items() if column.better
    ]
    wanted = evaluate.primary_metric.rpartition(":")[2].lower()
    if primary := next((name for name in judged if name.lower() == wanted), None):
        evaluate.primary_metric = primary
        if primary not in COLUMNS and ("evaluate", "margin") not in shared.given:
            raise InputError(
                f"{shared.origin('evaluate.primary_metric')}: {primary} has a scale of its own. "
                "Set evaluate.margin to the difference in it that counts as none."
            )
        return metrics
    for name, metric in METRICS.items():
        if metric not in metrics and wanted in map(str.lower, metric.columns):
            raise InputError(
                f"{shared.origin('evaluate.metrics')}: evaluate.metrics must include {name}, "
                f"because evaluate.primary_metric is {evaluate.primary_metric}."
            )
    raise InputError(
        f"{shared.origin('evaluate.primary_metric')}: evaluate.primary_metric must be one of "
        f"{', '.join(judged)}, but is {evaluate.primary_metric!r}."
    )


def _find_other_model(settings: SystemSettings, *, download: bool) -> Pretrained:
    """Find a model of `evaluate.systems`, and refuse now one that could not run."""

    def check(folder: Path) -> None:
        if not (file := folder / "config.json").exists():
            raise InputError(
                f"{settings.model} is a model that bassline trained. Give its summaries under "
                "evaluate.predictions, or use `bassline compare` on the two experiments."
            )
        if not settings.trust_remote_code and needs_own_code(read_json(file)):
            raise InputError(
                f"{settings.model} runs code of its own. If you trust that, set "
                "trust_remote_code to true for this system."
            )

    if not settings.model:
        raise InputError("its model is missing.")
    prompt = with_source_named(settings.prompt or "")
    if GRAPH in placeholders(prompt):
        raise InputError(
            f"its prompt holds {GRAPH}, but a system has no graph. To prompt a model with one, "
            "make it model.backbone, with model.kind: linearized and train.steps: 0."
        )
    if fault := placeholder_fault(prompt, (SOURCE,)):
        raise InputError(f"its prompt {fault}")
    model = Pretrained.find(settings.model, download=download, check=check)
    if model.version:
        check(model.config_folder)
    return model
