"""What only a GPU can show. `python -m benchmarks gpu` runs these."""

import copy

import pytest
import torch

from nets.data.budget import TokenBudget
from nets.devices import best_device
from nets.generation.search import generate
from nets.models.graph_encoder import MASK_CELLS
from nets.settings import DecodeSettings
from tests.nets.samples import (
    CAUSAL_CASES,
    MODEL_CASES,
    examples_for,
    random_examples,
    tiny_model,
    trainer_of,
    with_open_graph_branch,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.mark.parametrize("cells", [0, 1e9], ids=["along edges", "under a mask"])
@pytest.mark.parametrize(("family", "settings"), MODEL_CASES + CAUSAL_CASES)
def test_the_gradients_are_the_cpus(backbones, family, settings, cells, monkeypatch):
    monkeypatch.setitem(MASK_CELLS, "cuda", cells)
    model, pretrained = tiny_model(backbones(family), **settings)
    model, gradients = with_open_graph_branch(model), []
    for device in torch.device("cpu"), best_device():
        trainer = trainer_of(copy.deepcopy(model), pretrained, device)
        trainer.accumulate(trainer.micro_batches(examples_for(model)), 1)
        gradients.append({name: p.grad.cpu() for name, p in trainer.trained.items()})
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-2)


@pytest.mark.parametrize(
    ("family", "precision"), [("bart", "auto"), ("bart", "fp16"), ("llama", "auto")]
)
def test_a_tiny_model_overfits_and_decodes_in_its_precision(backbones, family, precision):
    examples = random_examples()
    trainer = trainer_of(
        *tiny_model(backbones(family)), best_device(), steps=120, precision=precision
    )
    for step in range(1, 121):
        trainer.update(step, trainer.micro_batches(examples))
    search = DecodeSettings(beam_size=2, max_length=40)
    summaries = generate(trainer.model.eval(), examples, search, trainer.precision)
    assert summaries == [example.target.tolist() for example in examples]


@pytest.mark.parametrize(("family", "settings"), MODEL_CASES)
def test_queueing_a_step_never_waits(backbones, family, settings):
    trainer = trainer_of(
        *tiny_model(backbones(family), **settings), best_device(), precision="auto"
    )
    micro_batches = trainer.micro_batches(examples_for(trainer.model))
    assert all(batch.labels.is_pinned() for batch in micro_batches.batches)
    trainer.update(1, micro_batches)  # makes Adam's moments
    torch.cuda.set_sync_debug_mode("error")
    try:
        trainer.optimiser.step(2, trainer.accumulate(micro_batches, 2))
    finally:
        torch.cuda.set_sync_debug_mode("default")


def test_work_goes_on_after_a_real_lack_of_memory():
    memory, budget = torch.cuda.mem_get_info()[1], TokenBudget(8)

    def work(group):
        return torch.empty(len(group) * memory // 5, dtype=torch.uint8, device=best_device()).shape

    assert [len(group) for group, _ in budget.map(work, [1] * 8)] in ([4, 4], [2] * 4, [1] * 8)
