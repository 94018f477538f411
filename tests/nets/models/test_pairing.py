import pytest
import torch

from nets.modules.kernels import training_kernels
from nets.modules.randomness import forked_rng
from tests.nets.samples import CPU, random_examples, random_frames, random_graph, tiny_model

GPU = pytest.param(
    "cuda:0", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
)


@pytest.mark.parametrize("device", ["cpu", GPU])
@pytest.mark.parametrize(("kind", "graph"), [("bass", random_graph), ("dgabs", random_frames)])
def test_a_backbone_drops_the_same_units_with_a_graph_and_without(backbones, kind, graph, device):
    def logits(model_kind, seed):
        model = tiny_model(backbones("bart"), kind=model_kind, dropout=0.3)[0].to(device).train()
        torch.manual_seed(seed)
        with training_kernels(torch.device(device)):
            return model(model.collate(random_examples(graph=graph)).to(device))

    torch.testing.assert_close(logits(kind, 1), logits("seq2seq", 1))
    assert not torch.allclose(logits(kind, 1), logits("seq2seq", 2), atol=0.01)


def test_the_graphs_draws_differ_from_the_backbones_and_from_one_batch_to_the_next():
    torch.manual_seed(0)
    draws = []
    for _ in range(2):
        with forked_rng(CPU):
            draws.append(torch.rand(()).item())
        draws.append(torch.rand(()).item())
    assert len(set(draws)) == 4
