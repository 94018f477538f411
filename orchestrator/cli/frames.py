"""`bassline frames`: the frame parsers that DG-ABS's graphs come from."""

import json
from typing import Annotated, Literal

import typer

from orchestrator.cli.frames_train import train
from orchestrator.cli.options import AsJson

app = typer.Typer(help="Train and score frame parsers on FrameNet 1.7.", no_args_is_help=True)
app.command()(train)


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
    from orchestrator.resources.frames import load_frame_parser
    from orchestrator.scoring import frame_parsers as evaluation

    name = "neural" if model else "lexicon"
    parser = load_frame_parser(model)
    scores = evaluation.evaluate(parser, split)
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
