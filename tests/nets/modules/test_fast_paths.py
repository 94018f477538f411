"""Each short cut, against the plain way."""

import pytest
import torch
from torch.nn import functional as F
from transformers.models.t5.modeling_t5 import T5Stack

from nets.data.padding import Padded
from nets.modules.kernels import attention, packed_linears, training_kernels
from nets.modules.loss import cross_entropy
from nets.training.trainer import DivergedError
from tests.nets.samples import (
    CPU,
    random_examples,
    tiny_model,
    trainer_of,
    with_open_graph_branch,
)

EXAMPLES = random_examples()


def learner_for(folder, device=CPU, model=None, **settings):
    net, pretrained = tiny_model(folder, **model or {})
    return trainer_of(with_open_graph_branch(net), pretrained, device, **{"steps": 4} | settings)


def gradients(trainer):
    trainer.accumulate(trainer.micro_batches(EXAMPLES), 1)
    return {name: p.grad / trainer.optimiser.loss_scale for name, p in trainer.trained.items()}


@pytest.mark.parametrize("smoothing", [0.0, 0.1])
@pytest.mark.parametrize(("biased", "frozen"), [(True, False), (False, False), (True, True)])
def test_the_chunked_loss_equals_torchs_in_value_and_gradients(biased, frozen, smoothing):
    torch.manual_seed(0)
    shapes = [(1100, 8), (30, 8), (30,)][: 2 + biased]
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    inputs[1:] = [weight.requires_grad_(not frozen) for weight in inputs[1:]]
    labels, trained = torch.randint(30, (1100,)), inputs[:1] if frozen else inputs
    fast = cross_entropy(*[*inputs, None][:3], labels, smoothing)
    plain = F.cross_entropy(F.linear(*inputs), labels, reduction="sum", label_smoothing=smoothing)
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(*(torch.autograd.grad(0.3 * y, trained) for y in (fast, plain)))


@pytest.mark.parametrize("family", ["t5", "flan-t5"])
@pytest.mark.parametrize("lengths", [(21, 9, 30), (14, 14)])
def test_t5s_unpadded_encoder_equals_transformers_own(backbones, family, lengths):
    encoder = tiny_model(backbones(family))[0].encoder.eval()
    text = Padded.of([example.source for example in random_examples(lengths)], 0)
    fast = encoder(text).last_hidden_state
    plain = T5Stack.forward(encoder, text.ids, text.mask).last_hidden_state * text.mask[..., None]
    torch.testing.assert_close(fast, plain)
    weights, pull = list(encoder.parameters()), torch.randn_like(fast)
    both_gradients = (torch.autograd.grad(states, weights, pull) for states in (fast, plain))
    torch.testing.assert_close(*both_gradients, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("clip_norm", [0.05, 1000.0])
def test_updates_equal_torchs_clipping_and_plain_adam(backbones, clip_norm):
    trainer, twin = (learner_for(backbones("bart"), clip_norm=clip_norm) for _ in range(2))
    model = twin.model.train()
    # Adam's first step is the gradient's sign, which would magnify rounding in zero gradients.
    adam = torch.optim.Adam(model.parameters(), betas=(0.9, 0.998), eps=1e-4, foreach=False)
    trainer.optimiser.epsilon = 1e-4
    for step in 1, 2, 3:
        metrics, batch = (
            trainer.update(step, trainer.micro_batches(EXAMPLES)),
            model.collate(EXAMPLES),
        )
        loss = F.cross_entropy(model(batch), batch.labels, label_smoothing=0.1)
        loss.backward()
        norm = torch.nn.utils.clip_grad_norm_(model.parameters(), clip_norm)
        adam.param_groups[0]["lr"] = metrics["learning_rate/new"]
        gates = [layer.graph_gate.weight for layer in model.decoder.layers]
        floors = [gate.detach().clamp(max=0) for gate in gates]
        adam.step()
        adam.zero_grad()
        for gate, floor in zip(gates, floors, strict=True):
            gate.data = torch.maximum(gate.data, floor)
        expected = pytest.approx((loss.item(), norm.item()), rel=1e-4)
        assert (metrics["loss"], metrics["gradient_norm"]) == expected
    torch.testing.assert_close(trainer.model.state_dict(), model.state_dict(), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("family", ["bart", "t5", "roberta"])
def test_recomputing_activations_keeps_fewer_and_changes_no_gradient(backbones, family):
    both_gradients, kept = [], []
    for recompute in False, True:
        trainer = learner_for(backbones(family), CPU, {"dropout": 0.1}, recompute=recompute)
        saved = []
        with torch.autograd.graph.saved_tensors_hooks(
            lambda t, s=saved: s.append(1) or t, lambda t: t
        ):
            both_gradients.append(gradients(trainer))
        kept.append(len(saved))
    torch.testing.assert_close(*both_gradients)
    assert kept[1] < kept[0]


def test_an_fp16_step_that_overflows_is_taken_again_and_the_scale_is_saved(backbones, tmp_path):
    half, full, later = (
        learner_for(backbones("bart"), precision=p) for p in ("fp16", "fp32", "fp16")
    )
    half.optimiser.loss_scale = 2.0**24
    metrics, expected = (
        trainer.update(1, trainer.micro_batches(EXAMPLES)) for trainer in (half, full)
    )
    assert metrics == pytest.approx(expected, rel=0.02)
    assert 1 < half.optimiser.loss_scale < 2.0**24
    assert {state.step.item() for state in half.optimiser.state.values()} == {1}
    half.save(tmp_path)
    later.restore(tmp_path)
    assert later.optimiser.loss_scale == half.optimiser.loss_scale


def test_fp16_gives_up_when_no_scale_helps(backbones):
    trainer = learner_for(backbones("bart"), precision="fp16")
    trainer.model.decoder.bias.register_hook(lambda gradient: gradient * torch.inf)
    with pytest.raises(DivergedError, match="gradient norm"):
        trainer.update(1, trainer.micro_batches(EXAMPLES))


@pytest.mark.parametrize("p", [0.1, 0.5])
def test_quick_dropout_drops_and_scales_as_torchs_does(p):
    x, layer = torch.ones(301, 333, requires_grad=True), torch.nn.Dropout(p)

    def drawn(seed):
        torch.manual_seed(seed)
        with training_kernels(CPU):
            return layer(x), layer(x)

    first, second = drawn(0)
    torch.testing.assert_close(first.unique(), layer(x).unique(), atol=1e-4, rtol=0)
    assert (first == 0).float().mean() == pytest.approx(p, abs=0.005)
    for other in second, drawn(1)[0], first.roll(1, 1):
        assert ((first == 0) & (other == 0)).float().mean() == pytest.approx(p * p, abs=0.005)
    assert torch.equal(torch.autograd.grad(first.sum(), x)[0], first)
    assert torch.equal(drawn(0)[0], first)
    layer.eval()
    assert drawn(0)[0] is x


@pytest.mark.parametrize("kept", [10_000, 200])
@pytest.mark.parametrize("masked", ["not", "causal", "keys", "pairs", "by a learned bias"])
def test_attention_equals_torchs_whole_and_in_blocks(masked, kept, monkeypatch):
    monkeypatch.setattr("nets.modules.kernels.SCORES_KEPT", kept)
    monkeypatch.setattr("nets.modules.kernels._CAUSAL_ROWS", 4)
    torch.manual_seed(0)
    shapes = [(2, 3, 11, 4)] * 3 + [(1, 3, 11, 11)] * (masked == "by a learned bias")
    inputs = [torch.randn(shape, dtype=torch.float64, requires_grad=True) for shape in shapes]
    options = {
        "causal": {"is_causal": True},
        "keys": {"attn_mask": torch.arange(11) < torch.tensor([11, 4]).view(2, 1, 1, 1)},
        "pairs": {"attn_mask": (torch.rand(2, 1, 11, 11) < 0.3) | torch.eye(11, dtype=torch.bool)},
        "by a learned bias": {"scale": 1.0},
    }.get(masked, {})
    outputs = [attend(*inputs, **options) for attend in (attention, F.scaled_dot_product_attention)]
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(y.square().sum(), inputs) for y in outputs))


def test_attention_shares_each_key_among_its_group_of_heads():
    torch.manual_seed(0)
    inputs = [torch.randn(2, heads, 11, 4) for heads in (6, 2, 2)]
    options = {"is_causal": True, "enable_gqa": True}
    expected = F.scaled_dot_product_attention(*inputs, **options)
    torch.testing.assert_close(attention(*inputs, **options), expected)


@pytest.mark.parametrize("recompute", [False, True])
@pytest.mark.parametrize("family", ["bart", "t5", "roberta", "llama"])
def test_bf16_gradients_are_as_exact_as_with_torchs_attention(
    backbones, family, recompute, monkeypatch
):
    def flat(precision, amx):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"amx_tile": amx})
        trainer = learner_for(backbones(family), precision=precision, recompute=recompute)
        # The four gates' gradients are 50 times as large, and would leave the norm to chance.
        parts = (part for name, part in gradients(trainer).items() if "graph_gate" not in name)
        return torch.cat([part.flatten() for part in parts])

    monkeypatch.setattr("nets.modules.kernels.SCORES_KEPT", 4000)
    exact, plain, fused = flat("fp32", False), flat("bf16", False), flat("bf16", True)
    assert not torch.equal(plain, fused)
    assert (plain - exact).norm() < 1.5 * (fused - exact).norm()


@pytest.mark.parametrize("biased", [True, False])
@torch.inference_mode()
def test_packed_linears_equal_plain_ones_for_any_number_of_rows(biased):
    layer = torch.nn.Linear(40, 70, biased)
    packed = packed_linears(layer)
    for x in torch.randn(4, 5, 40), torch.randn(1, 40), torch.randn(40, 300).T:
        with packed:
            actual = layer(x)
        torch.testing.assert_close(actual, layer(x))
