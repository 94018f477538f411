"""The README of a trial's model."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from orchestrator.results.schema import Results, TrialResult

_TEMPLATES = Environment(
    loader=PackageLoader("orchestrator.results", ""), undefined=StrictUndefined, trim_blocks=True
)


def model_card(results: Results, trial: TrialResult) -> bytes:
    card = _TEMPLATES.get_template("model_card.txt").render(
        trial=trial, experiment=results.name, signature=results.signatures["test"]
    )
    return card.encode()
