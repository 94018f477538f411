"""Plan a study: its distinct trials, its baselines, and every stage that they need."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from tempfile import TemporaryDirectory

from orchestrator.config.schema import Experiment
from orchestrator.config.study import Study
from orchestrator.config.sweep import Cell
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError
from orchestrator.migrations.shards import migrate_shards
from orchestrator.migrations.trainings import migrate_trainings
from orchestrator.stages.imported import Imported
from orchestrator.stages.predict import Baseline
from orchestrator.stages.prompted import Prompted
from orchestrator.stages.read import Read
from orchestrator.stages.read_columns import ReadColumn
from orchestrator.stages.score import Score
from orchestrator.stages.stage import Stage, with_inputs
from orchestrator.store.cache_store import Store
from orchestrator.study.cost_sweeps import with_cost_keys
from orchestrator.study.data_view import DataView
from orchestrator.study.doublings import arm_doublings, plan_base, with_steps
from orchestrator.study.resolved_study import ResolvedStudy
from orchestrator.study.searches import Best, find_searches, stored_best, tuned_runs
from orchestrator.study.trials import Trial, check_system_names, name_trials, plan_trial


@dataclass(frozen=True)
class Plan:
    study: ResolvedStudy
    data: DataView
    best: Best
    trials: list[Trial]
    baselines: dict[str, dict[str, Score]]  # by name, then by split

    @property
    def experiment(self) -> Experiment:
        return self.study.shared.experiment

    @property
    def store(self) -> Store:
        return self.study.store

    @property
    def base(self) -> Trial | None:
        return self.trials[0].base

    @property
    def all_trials(self) -> list[Trial]:
        """List the base, if there is one, and then the trials that are scored."""
        return [*filter(None, [self.base]), *self.trials]

    def stages(self) -> list[Stage]:
        """List each distinct stage once, after its inputs."""
        systems = [*(trial.scores for trial in self.trials), *self.baselines.values()]
        scores = [score for scores in systems for score in scores.values()]
        return with_inputs([*scores, *self.columns()])

    def columns(self) -> list[ReadColumn]:
        """List the stages that read the columns of `evaluate.slices`."""
        names = dict.fromkeys(self.experiment.evaluate.slices) if self.trials else ()
        return [ReadColumn(self.trials[0].scores["test"].split, name) for name in names]

    def folders(self) -> list[str]:
        """List the folders of the cache that it uses."""
        folders = [folder for stage in self.stages() for folder in stage.folders()]
        folders += [folder for trial in self.all_trials for folder in trial.records]
        return folders + [tuned.folder for tuned in self.best.values()]

    def named_runs(self) -> dict[str, ResolvedConfig]:
        return {trial.name: trial.configured for trial in (*self.trials, *self.all_trials)}

    def updated(self, data: DataView, best: Best) -> "Plan":
        """Plan again if reading, parsing, tuning or doubling has changed this plan's inputs."""
        has_doubled = any(run.has_auto_steps for run in self.study.configs)
        if (
            best == self.best
            and not has_doubled
            and all(data.of(t.configured).identity == t.data.identity for t in self.all_trials)
        ):
            return replace(self, data=data)
        return build_plan(self.study, data, best)

    def with_seeds(self, count: Callable[[Trial], int]) -> "Plan":
        """Keep the trials that are among their first `count` seeds."""
        first = self.experiment.seed
        kept = [
            trial
            for trial in self.trials
            if trial.train.is_seedless or trial.train.seed - first < count(trial)
        ]
        return _migrated(replace(self, trials=kept))


def make_plan(
    study: Study, *, download: bool, trust_code: bool = False, preview: bool = False
) -> Plan:
    """Check a study's files, and plan it from what its storage holds now.

    This also upgrades the stored stages that the plan needs, which may write to the storage.
    Without `download`, a backbone may stay unknown. `preview` is that of `DataView`.
    """
    return replan(ResolvedStudy(study, download=download, trust_code=trust_code), preview=preview)


def plan_without_cache(study: Study, *, trust_code: bool) -> Plan:
    """Plan as if nothing were stored, and so without a request to a storage that may be broken."""
    resolved = ResolvedStudy(study, download=True, trust_code=trust_code)
    store = resolved.store
    with TemporaryDirectory() as empty:
        resolved.store = Store(empty)
        plan = replan(resolved)
    resolved.store = store
    return plan


def replan(study: ResolvedStudy, *, preview: bool = False) -> Plan:
    data = DataView(study, preview=preview)
    return build_plan(study, data, stored_best(find_searches(study, data)))


def build_plan(study: ResolvedStudy, data: DataView, best: Best) -> Plan:
    runs = tuned_runs(study, best)
    planned = _planned_trials(study, data, runs)
    trains = with_cost_keys([trial.train for trial in planned], study.store)
    by_key: dict[str, Trial] = {}
    for (cell, _), trial, train in zip(runs, planned, trains, strict=True):
        trial = trial.with_train(train)
        cells = by_key.setdefault(trial.key, trial).cells
        if cell not in cells:
            cells.append(cell)
    trials = list(by_key.values())
    _check_same_test_sets(trials, study)
    plan = _migrated(Plan(study, data, best, trials, _baselines(study, data, trials[0])))
    has_seeds = bool(study.design.auto_seeds or study.shared.experiment.sweep.seeds)
    name_trials(plan.trials, by_seed=has_seeds)
    check_system_names(plan.trials, study.shared)
    return plan


def _planned_trials(
    study: ResolvedStudy, data: DataView, runs: list[tuple[Cell, ResolvedConfig]]
) -> list[Trial]:
    """Plan a trial for each run, for as many steps as `train.steps: auto` has come to."""
    base = plan_base(study, data)
    if not (doublings := arm_doublings(study, data, runs)):
        return [plan_trial(study, data, run, base) for _, run in runs]
    seeds = len(runs) // len(doublings.losses)  # a cell's runs follow each other
    return [
        replace(
            plan_trial(study, data, with_steps(run, doublings.steps), base),
            doublings=doublings.losses[index // seeds],
            records=doublings.folders,
        )
        for index, (_, run) in enumerate(runs)
    ]


def _migrated(plan: Plan) -> Plan:
    trains = migrate_trainings([trial.train for trial in plan.trials], plan.store)
    plan = replace(plan, trials=list(map(Trial.with_train, plan.trials, trains)))
    migrate_shards(plan.stages(), plan.store)
    return plan


def _check_same_test_sets(trials: list[Trial], study: Study) -> None:
    test_sets = {
        tuple((score.split.key, score.protocol) for score in trial.scores.values())
        for trial in trials
    }
    if len(test_sets) > 1:
        raise InputError(
            f"{study.shared.file}: trials can be compared only on the same test sets. Sweep no "
            "key that changes them; to vary the amount of training data, sweep "
            "data.train.limit."
        )


def _baselines(study: ResolvedStudy, data: DataView, first: Trial) -> dict[str, dict[str, Score]]:
    """Plan the systems that are not trained, scored on the test sets as the first trial is."""
    run, metrics = first.configured, study.metrics_of(has_graph=False)
    tests = {split: replace(s, metrics=metrics, decodes=True) for split, s in first.scores.items()}
    evaluate = run.experiment.evaluate
    if unknown := [name for name in evaluate.test_published if f"tests.{name}" not in tests]:
        raise InputError(
            f"{run.origin('evaluate.test_published')}: evaluate.test_published names "
            f"{unknown[0]}, which is not one of data.tests."
        )
    words = evaluate.baseline_words or _unswept_training_split(study, data, first)
    longest = study.shared.experiment.decode.max_length
    systems: dict[str, dict[str, Score]] = {}
    for split, score in tests.items():
        fits_test_set = split != "test" and not evaluate.baseline_words
        predictions = [
            *(Baseline(name, score.split, words, fits_test_set) for name in evaluate.baselines),
            *(
                Prompted(name, model, evaluate.systems[name], longest, score.split)
                for name, model in study.other_models.items()
            ),
        ]
        for name, stage in zip(
            [*evaluate.baselines, *study.other_models], predictions, strict=True
        ):
            systems.setdefault(name, {})[split] = replace(score, predictions=stage)
    test = tests["test"]
    for name, settings in evaluate.predictions.items():
        with run.error_context(f"evaluate.predictions.{name}"):
            if not settings.path:
                raise InputError("its path is missing.")
            checksum = study.checksum(settings.path)
        imported = Imported(name, settings, checksum, test.protocol, test.split)
        systems[name] = {"test": replace(test, predictions=imported)}
    return systems


def _unswept_training_split(study: ResolvedStudy, data: DataView, first: Trial) -> Read:
    """Find the training split as the file gives it, so that no sweep moves the baselines."""
    try:
        return data.training_split(study.shared)[0]
    except InputError:  # only the variants or the grid say where the data is
        return first.train.data.read
