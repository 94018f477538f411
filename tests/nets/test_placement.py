"""Every model's step and search on torch's `meta` device, held to the rules of a GPU."""

from dataclasses import replace

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.weak import WeakIdKeyDictionary

from nets.data.augmentation import GraphBatch
from nets.data.batches import Batch
from nets.generation import search
from nets.generation.search import CHECK_EVERY, generate
from nets.models.graph_encoder import MASK_CELLS
from nets.models.seq2seq import Seq2Seq
from nets.modules import decoder
from nets.settings import Augmentation, DecodeSettings
from tests.nets.models import test_tagger
from tests.nets.samples import MODEL_CASES, examples_for, tiny_model, trainer_of

META, aten = torch.device("meta"), torch.ops.aten
WAITS = {torch.Tag.data_dependent_output, torch.Tag.dynamic_output_shape}
PACKING = {aten._pack_padded_sequence.default}
INTERVAL = 2  # tokens between checks; a GPU's real interval would only take longer
WRITTEN = 2 * INTERVAL + 1


class MixedDevicesError(AssertionError):
    pass


class AsOnAGpu(TorchDispatchMode):
    """Rejects an operation on two devices, and counts those for which the host would wait."""

    def __init__(self):
        super().__init__()
        self.reads, self.sent = 0, WeakIdKeyDictionary()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [t for t in tree_leaves((args, kwargs)) if isinstance(t, torch.Tensor)]
        if not any(t.is_meta for t in tensors):
            result = operation(*args, **kwargs)
            if operation is aten._to_copy.default:
                self.sent[result] = args[0]
            return result
        # A lone number may stay on the host, and the lengths of packed sequences must.
        if any(t.is_cpu and t.dim() for t in tensors) and operation not in PACKING:
            raise MixedDevicesError(operation)
        if operation is aten._to_copy.default and kwargs.get("device") == torch.device("cpu"):
            self.reads += 1  # all but the last check of a search find every source open
            made_up = torch.full(args[0].shape, args[0].shape[-1] <= WRITTEN, dtype=args[0].dtype)
            return self.sent.get(args[0], made_up)
        if operation is aten._local_scalar_dense.default:
            self.reads += 1
            return True if args[0].dtype == torch.bool else 1
        by_position = operation is aten.index.Tensor and torch.bool not in {
            t.dtype for t in tensors
        }
        self.reads += bool(WAITS & set(operation.tags)) and not by_position
        return operation(*args, **kwargs)


@pytest.fixture(autouse=True)
def short_interval(monkeypatch):
    monkeypatch.setitem(CHECK_EVERY, "cuda", INTERVAL)


def reads_of_a_step(model, pretrained, examples):
    trainer = trainer_of(model, pretrained, META, micro_batch_tokens=90)
    with AsOnAGpu() as device:
        trainer.update(1, trainer.micro_batches(examples))
    return device.reads


def check_placement(backbones, family, settings):
    model, pretrained = tiny_model(backbones(family), dropout=0.1, **settings)
    examples = examples_for(model)
    assert reads_of_a_step(model, pretrained, examples) == 1
    with AsOnAGpu() as device:
        generate(model.eval(), examples, DecodeSettings(beam_size=2, max_length=WRITTEN))
    assert device.reads == 3


@pytest.mark.parametrize(("family", "settings"), MODEL_CASES)
def test_a_step_waits_once_and_a_search_once_in_several_tokens(backbones, family, settings):
    check_placement(backbones, family, settings)


def test_so_does_attention_along_edges(backbones, monkeypatch):
    monkeypatch.setitem(MASK_CELLS, "cuda", 0)
    check_placement(backbones, "bart", {})


@pytest.mark.parametrize("kind", ["bass", "dgabs"])
def test_so_do_complete_graphs(backbones, kind):
    settings = {"kind": kind, "augmentation": Augmentation(edges="complete")}
    check_placement(backbones, "bart", settings)


def test_a_step_of_the_tagger_also_waits_twice_to_pack_its_sentences(backbones):
    assert reads_of_a_step(*test_tagger.start(backbones("roberta")), test_tagger.EXAMPLES) == 3


def graph_left_on_the_host(patch):
    moved = Batch.to
    patch.setattr(Batch, "to", lambda self, device: replace(moved(self, device), graph=self.graph))


def mask_made_on_the_host(patch):
    def mask(self):
        return torch.ones(*self.mask.shape, self.mask.shape[1], dtype=torch.bool)

    patch.setattr(GraphBatch, "neighbours", property(mask))


def positions_made_on_the_host(patch):
    patch.setattr(decoder, "sinusoids", lambda positions, width: torch.zeros(len(positions), width))


def beams_indexed_from_the_host(patch):
    patch.setattr(search, "_rows", lambda count, device: torch.arange(count)[:, None])


def loss_read_in_each_micro_batch(patch):
    loss = Seq2Seq.loss
    patch.setattr(Seq2Seq, "loss", lambda *args: (value := loss(*args)) + 0 * value.item())


def search_read_at_each_token(patch):
    block = search.block_repeats
    patch.setattr(search, "block_repeats", lambda *args: args[0].isfinite().any() and block(*args))


@pytest.mark.parametrize(
    "plant",
    [
        graph_left_on_the_host,
        mask_made_on_the_host,
        positions_made_on_the_host,
        beams_indexed_from_the_host,
        loss_read_in_each_micro_batch,
        search_read_at_each_token,
    ],
)
def test_a_planted_fault_is_caught(backbones, plant, monkeypatch):
    plant(monkeypatch)
    with pytest.raises(MixedDevicesError if "host" in plant.__name__ else AssertionError):
        check_placement(backbones, "pegasus", {})
