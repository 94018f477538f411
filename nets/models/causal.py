"""A causal model without a graph. transformers runs it, and keeps its cache."""

from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack
from typing import Any, Protocol

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel
from transformers.pytorch_utils import Conv1D

from nets.data.batches import CausalBatch, collate_causal
from nets.data.examples import Encoded
from nets.models.summariser import Architecture, Summariser


class Branch(Protocol):
    """What a subclass adds to the forward passes of one batch."""

    def in_layers(self, rows: Tensor) -> AbstractContextManager[Any]:
        """Hook the layers, to change the states at `rows`."""

    def at_output(self, states: Tensor) -> Tensor:
        """Change the states that the output layer gets, [B, T, D]."""

    def keep(self, sources: Tensor) -> None: ...


class CausalLM(Summariser):
    fits_fp16 = False  # most are trained in bf16, and some overflow, so it is never the default
    copies_source_to_beams = True
    uses_every_weight = False  # not an expert that no token is routed to, nor a vision tower

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        config = AutoConfig.for_model(**architecture.encoder)
        self.backbone = with_linear_layers(
            AutoModelForCausalLM.from_config(config, dtype=torch.float32, trust_remote_code=False)
        )
        self.backbone.tie_weights()  # which is skipped where the weights are not drawn

    def collate(self, examples: Sequence[Encoded]) -> CausalBatch:
        return collate_causal(examples, self.architecture.tokens)

    def forward(self, batch: CausalBatch) -> Tensor:
        """Compute logits for `batch.labels`, [labels, V].

        Padding comes last, where no token attends to it. So it needs no mask, which would rule out
        the quick attention kernels.
        """
        count, length = batch.text.shape
        places = torch.arange(count * length, device=self.device).view(count, length)
        branch = self.branch(batch, places[:, : batch.source.ids.shape[1]])
        inputs = {"input_ids": batch.text, "use_cache": False}
        return self.run(inputs, batch.rows, branch, batch.scored).logits[0]

    def loss(self, batch: CausalBatch, smoothing: float) -> Tensor:
        logits = self(batch).float()
        return F.cross_entropy(logits, batch.labels, reduction="sum", label_smoothing=smoothing)

    def label_losses(self, batch: CausalBatch) -> Tensor:
        return F.cross_entropy(self(batch).float(), batch.labels, reduction="none")

    def step_decoder(self, batch: CausalBatch) -> "CausalDecoder":
        return CausalDecoder(self, batch)

    def branch(self, batch: CausalBatch, source_rows: Tensor) -> Branch | None:
        """Make a batch's branch. `source_rows`, [B, S], finds its sources in the first pass."""
        return None

    def run(
        self,
        inputs: dict[str, Any],
        rows: Tensor,
        branch: Branch | None,
        scored: Tensor | None = None,
    ) -> Any:
        """Call the backbone, with logits only for `rows`, [B, T], which index the flattened input.

        A hook picks their states on the way into the output layer, so whatever the model then does
        to its logits still happens. With `scored`, it keeps only those of the B·T.
        """

        def pick(_: nn.Module, arguments: tuple[Tensor, ...]) -> Tensor:
            states = arguments[0].flatten(0, 1)[rows]
            states = branch.at_output(states) if branch else states
            return states if scored is None else states.flatten(0, 1).index_select(0, scored)[None]

        with ExitStack() as hooks:
            hooks.enter_context(
                self.backbone.get_output_embeddings().register_forward_pre_hook(pick)
            )
            if branch:
                hooks.enter_context(branch.in_layers(rows))
            return self.backbone(**inputs)

    def recompute_activations(self) -> None:
        self.backbone.activation_checkpointing_enable(self.recomputation_options())

    def adaptable_layers(self) -> list[str]:
        output = self.backbone.get_output_embeddings()
        modules = self.backbone.named_modules(prefix="backbone")
        return [name for name, m in modules if isinstance(m, nn.Linear) and m is not output]


class CausalDecoder:
    """Decodes with transformers' cache. Each source is read once, for all its beams."""

    def __init__(self, model: CausalLM, batch: CausalBatch) -> None:
        self.model, source = model, batch.source
        count, length = source.ids.shape
        # The summaries go on from the last column, so here the padding comes first.
        lengths = source.mask.sum(dim=1, keepdim=True)
        columns = (torch.arange(length, device=model.device) + length - lengths) % length
        self.firsts = length * torch.arange(count, device=model.device)[:, None]
        self.ids = torch.empty_like(source.ids).scatter_(1, columns, source.ids)
        self.mask, self.is_padded = source.mask.flip(1).long(), source.ragged
        self.branch = model.branch(batch, self.firsts + columns)
        self.cache: Any = None
        ends, self.end = model.architecture.encoder["eos_token_id"], model.architecture.tokens.end
        self.ends = torch.tensor(ends, device=model.device) if len(ends) > 1 else None
        self.beams = 1

    def start(self) -> Tensor:
        return self._log_probs(self.ids, self.firsts + self.ids.shape[1] - 1, None)

    def step(self, tokens: Tensor) -> Tensor:
        self.mask, self.beams = F.pad(self.mask, (0, 1), value=1), tokens.shape[1]
        rows = torch.arange(tokens.numel(), device=tokens.device).view_as(tokens)
        return self._log_probs(tokens.reshape(-1, 1), rows, self.cache)

    def reorder(self, rows: Tensor, sources: Tensor | None) -> None:
        if self.beams > 1 or len(rows) != len(self.mask) or sources is not None:
            self.cache.reorder_cache(rows)
            self.mask = self.mask[rows]
        if self.branch and sources is not None:
            self.branch.keep(sources)

    def _log_probs(self, ids: Tensor, rows: Tensor, cache: Any) -> Tensor:
        padding = {}
        if self.is_padded:
            positions = (self.mask.cumsum(dim=1) - 1).clamp(min=0)
            padding = {"attention_mask": self.mask, "position_ids": positions}
        inputs = self.model.backbone.prepare_inputs_for_generation(
            ids, cache=cache, use_cache=True, is_first_iteration=cache is None, **padding
        )
        output = self.model.run(inputs, rows, self.branch)
        self.cache, log_probs = output.cache, output.logits.float().log_softmax(-1)
        if self.ends is not None:  # the search knows one end token, which stands for them all
            likeliest = log_probs[..., self.ends].amax(dim=-1)
            log_probs.index_fill_(2, self.ends, -torch.inf)[..., self.end] = likeliest
        return log_probs


def with_linear_layers(model: PreTrainedModel) -> PreTrainedModel:
    """Replace GPT-2's transposed layers with `nn.Linear`, which LoRA and the kernels expect."""
    for name, layer in list(model.named_modules()):
        if isinstance(layer, Conv1D):
            linear = nn.Linear(layer.nx, layer.nf, device="meta")
            linear.weight, linear.bias = nn.Parameter(layer.weight.T.contiguous()), layer.bias
            model.set_submodule(name, linear)
    return model
