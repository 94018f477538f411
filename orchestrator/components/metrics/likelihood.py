"""The log-likelihood of the references under a model, which is far less noisy than ROUGE."""

from collections.abc import Sequence
from dataclasses import replace

from orchestrator.components.metrics.metric import Column, Metric, ModelOnShard, Scored
from orchestrator.data.example import Example
from orchestrator.errors import InputError


class LogLikelihood(Metric):
    """Nats per token, end token included, pooled over all of an example's references."""

    columns = {"log_likelihood": Column("Log-likelihood", needs_control=True)}
    needs_model = True
    neural = True
    operations = 2e9

    def signature(self, protocol: str) -> str:
        return "likelihood:token"

    def score(self, summaries: Sequence[str], examples: Sequence[Example], protocol: str) -> Scored:
        raise InputError(
            "log_likelihood needs the model, so list it in an experiment's evaluate.metrics."
        )

    def score_model(self, model: ModelOnShard) -> Scored:
        import numpy as np

        from nets.generation.likelihood import example_losses

        rows, pairs = [], []
        for row, (example, encoded) in enumerate(zip(model.examples, model.encoded, strict=True)):
            for reference in example.summaries or [""]:
                target = model.tokenizer.target(reference)[: model.model.longest_summary]
                rows.append(row)
                pairs.append(replace(encoded, target=target))
        losses = np.bincount(rows, example_losses(model.model, pairs, model.batch_tokens))
        tokens = np.bincount(rows, [len(pair.target) + 1 for pair in pairs])
        return Scored({"log_likelihood": (-losses / tokens).tolist()})
