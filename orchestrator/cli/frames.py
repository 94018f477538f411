"""`bassline frames`: the frame parsers that DG-ABS's graphs come from."""

import json
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nets.models.tagger.settings import FrameTraining
from orchestrator.cli.options import AsJson
from orchestrator.errors import StageError

if TYPE_CHECKING:
    from orchestrator.store.cache_store import Store
    from orchestrator.study.callbacks import Callback
    from orchestrator.study.frame_tagger import TrainTagger
    from orchestrator.study.runner import Executor

app = typer.Typer(help="Train and score frame parsers on FrameNet 1.7.", no_args_is_help=True)
_DEFAULTS = FrameTraining()


@app.command()
def train(
    backbone: Annotated[str, typer.Option(help="A BERT or RoBERTa.")] = _DEFAULTS.backbone,
    layers: Annotated[
        int, typer.Option(min=1, help="The backbone's layers to keep, from the bottom.")
    ] = _DEFAULTS.model.layers,
    trained_layers: Annotated[
        int, typer.Option(min=0, help="The top ones of those to train.")
    ] = _DEFAULTS.model.trained_layers,
    epochs: Annotated[
        float | None, typer.Option(min=0.001, help="Passes over the training documents.")
    ] = _DEFAULTS.train.epochs,
    workers: Annotated[
        int, typer.Option(min=1, max=_DEFAULTS.train.batch_size, help="Data-parallel workers.")
    ] = 1,
    seed: Annotated[
        int, typer.Option(min=0, help="Of the new weights and the order of examples.")
    ] = _DEFAULTS.seed,
    storage: Annotated[str, typer.Option(help="A folder or URI.")] = "runs",
    name: Annotated[str, typer.Option(help="The model goes to STORAGE/NAME/model.")] = "frames",
    tracking_uri: Annotated[str | None, typer.Option(help="An MLflow server.")] = None,
    as_json: AsJson = False,
) -> None:
    """Train the neural frame parser on FrameNet's full-text documents."""
    from orchestrator.cli.terminal import quiet_terminal
    from orchestrator.config.schema import Resources
    from orchestrator.config.study import check_name
    from orchestrator.ray.ray_executor import RayExecutor
    from orchestrator.ray.shared_storage import check_persistent
    from orchestrator.store.cache_store import Store
    from orchestrator.study.frame_tagger import TrainTagger
    from orchestrator.study.run import log_file

    check_name(name)
    folder = Path(backbone).expanduser()
    settings = FrameTraining(str(folder.absolute()) if folder.exists() else backbone, seed)
    settings.model.layers, settings.model.trained_layers = layers, trained_layers
    settings.train.epochs, settings.train.workers = epochs, workers
    stage = TrainTagger.of(settings)
    store = Store(storage if "://" in storage else str(Path(storage).expanduser().absolute()))
    check_persistent(store)
    executor = RayExecutor(store, Resources(), [stage])
    with quiet_terminal(log_file(store, name)) as bars, closing(executor):
        outcome = train_and_log(stage, store, name, tracking_uri, executor, bars)
    if as_json:
        print(json.dumps(outcome, indent=2))
    else:
        print(
            f"{outcome['steps']:,} steps in {outcome['seconds'] / 60:.1f} min. To use it,", end=" "
        )
        print("set" if store.is_local else f"copy {outcome['model']} to a FOLDER, and set")
        path = json.dumps(outcome["model"]) if store.is_local else "FOLDER"
        print(f"  graph: {{frame_parser: neural, frame_model: {path}}}")


def train_and_log(
    stage: "TrainTagger",
    store: "Store",
    name: str,
    tracking_uri: str | None,
    executor: "Executor",
    display: "Callback",
) -> dict[str, Any]:
    """Train a tagger and log it to MLflow. Return its metrics, and under `model` its folder."""
    from orchestrator.study.callbacks import CallbackList
    from orchestrator.study.frame_tagger import train_tagger
    from orchestrator.tracking.callbacks import TaggerLogger

    logger = TaggerLogger(stage, store, name, tracking_uri)
    with CallbackList([display, logger]) as callbacks:
        metrics, error = train_tagger(stage, store, name, executor, callbacks)
        logger.conclude(metrics, error)
    if error:
        raise StageError(error)
    return metrics | {"model": store.shown(f"{name}/model")}


@app.command()
def evaluate(
    model: Annotated[
        str | None,
        typer.Argument(
            help="A trained tagger's folder. Without it, the lexicon parser.", metavar="MODEL"
        ),
    ] = None,
    split: Annotated[
        Literal["validation", "test"],
        typer.Option(help="The documents to score on.", case_sensitive=False),
    ] = "test",
    as_json: AsJson = False,
) -> None:
    """Score a frame parser on FrameNet's full-text documents."""
    from orchestrator.components.frames import load_frame_parser, parser_scores

    name = "neural" if model else "lexicon"
    parser = load_frame_parser(model)
    scores = parser_scores.evaluate(parser, split)
    if as_json:
        print(json.dumps({"parser": name, **scores}, indent=2))
        return
    print(
        f"{name} on {split}: {scores['sentences']:,} sentences, {scores['annotations']:,} targets"
    )
    print(f"\n{'':<30}Precision  Recall      F1")
    for title, key in [
        ("Targets", "targets"),
        ("Arguments, given the frame", "arguments"),
        ("End to end, from raw text", "end_to_end"),
    ]:
        print("{:<30}{precision:9.1f}{recall:8.1f}{f1:8.1f}".format(title, **scores[key]))
    print(f"\nFrame accuracy, given the target: {scores['frame_accuracy']:.1f}")
    print(
        f"Sentences per second: {scores['sentences_per_second']:,.0f}, "
        f"or {scores['sentences_per_second_with_syntax']:,.0f} with dependency parsing"
    )
