"""The README of a trial's model."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from orchestrator.components.builders import BUILDERS
from orchestrator.evaluation.results.schema import Results, TrialResult

_TEMPLATES = Environment(
    loader=PackageLoader("orchestrator.evaluation.results", ""),
    undefined=StrictUndefined,
    trim_blocks=True,
)


def model_card(results: Results, trial: TrialResult) -> bytes:
    """Write a Hugging Face model card, with the trial's usage, scores and settings."""
    kind, builder = trial.params["model.kind"], trial.params.get("graph.builder", "")
    card = _TEMPLATES.get_template("model_card.txt").render(
        trial=trial,
        experiment=results.name,
        signature=results.signatures["test"],
        has_code=":" in kind + builder + trial.params.get("model.linearizer", ""),
        given=getattr(BUILDERS.get(builder), "reads_column", False),
    )
    return card.encode()
