import multiprocessing
import os
from dataclasses import replace

import pytest
import torch
from safetensors.torch import save_file
from torch import distributed as dist

import nets.devices
from nets.data.budget import TokenBudget, TooLargeError
from nets.data.sampler import WINDOW, Sampler
from nets.generation.search import generate
from nets.models.folder import load_model, save_model
from nets.models.state_cache import StateCache
from nets.modules.layers import HeadGate
from nets.settings import DecodeSettings, Rate, TrainSettings
from nets.training.loop import Progress, fit
from nets.training.optimiser import Optimiser
from nets.training.schedule import learning_rate, with_defaults
from nets.training.trainer import DivergedError
from tests.nets.samples import (
    CPU,
    OneShard,
    random_examples,
    short_targets,
    tiny_model,
    trainer_of,
    with_open_graph_branch,
    with_room_for,
)
from tests.tiny import CAUSAL

EXAMPLES = random_examples([21, 9, 14, 30, 50])


def learner_for(folder, dropout=0.0, device=CPU, freeze=False, **settings):
    model = tiny_model(folder, dropout=dropout, freeze=freeze)
    return trainer_of(*model, device, **{"batch_size": 5} | settings)


def train(trainer, progress=None, validation=None, examples=EXAMPLES):
    progress = progress or Progress(trainer.settings.steps)
    for _ in fit(trainer, OneShard(examples), validation, progress):
        pass
    return progress


@pytest.mark.parametrize(
    ("family", "precision"),
    [("bart", "fp32"), ("t5", "fp32"), ("roberta", "bf16"), ("led", "bf16"), ("longt5", "fp32")],
)
def test_a_tiny_model_overfits_saves_and_reloads(backbones, family, precision, tmp_path):
    trainer = learner_for(backbones(family), steps=50, precision=precision)
    examples = short_targets(EXAMPLES)
    train(trainer, examples=examples)
    save_model(trainer.model, tmp_path)
    summaries = generate(load_model(tmp_path), examples, DecodeSettings(beam_size=2, max_length=40))
    assert summaries == [example.target.tolist() for example in examples]


@pytest.mark.parametrize("family", ["bart", "t5"])
def test_the_graph_changes_the_logits_after_training_and_not_before(backbones, family):
    trainer = learner_for(backbones(family))

    def effect():
        batch = trainer.model.eval().collate(EXAMPLES)
        return (trainer.model(batch) - trainer.model(replace(batch, graph=None))).abs().max()

    assert effect() == 0
    train(trainer)
    assert effect() > 0.01


def one_update(folder, budget, room=None, states=None):
    """With `states`, the backbone is frozen, and its encoder's states are kept in that folder."""
    trainer = learner_for(folder, freeze=bool(states), micro_batch_tokens=budget)
    if states:
        trainer.model.state_cache = StateCache(states, 1e9)
    if room:
        trainer.max_safe_tokens = 0  # as on a GPU
        with_room_for(trainer.model, room)
    with_open_graph_branch(trainer.model)
    trainer.accumulate(trainer.micro_batches(EXAMPLES), 1)
    gradients = {name: p.grad.clone() for name, p in trainer.trained.items()}
    trainer.optimiser.zero_grad()
    # Adam's first step is the gradient's sign, which would magnify rounding in zero gradients.
    trainer.optimiser.epsilon = 1e-4
    metrics = trainer.update(1, trainer.micro_batches(EXAMPLES))
    return (
        gradients,
        trainer.model.state_dict(),
        metrics,
        trainer.validate([EXAMPLES, EXAMPLES[:1]]),
    )


def as_one_of_two(rank, folder, scratch):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{scratch}/meeting", rank=rank, world_size=2)
    updates = [one_update(folder, 80), one_update(folder, 10_000, room=[50, 10_000][rank])]
    updates.append(one_update(folder, 80, states=scratch / "shared"))
    updates += [one_update(scratch / family, 80) for family in CAUSAL]
    nets.devices.has_bf16 = lambda device: rank == 0
    torch.save((updates, learner_for(folder, precision="auto").precision), scratch / f"{rank}.pt")
    dist.destroy_process_group()


def start_two_workers(folder, scratch):
    """Fork the workers from a new process, so that torch and transformers are imported once."""
    torch.multiprocessing.start_processes(as_one_of_two, (folder, scratch), 2, start_method="fork")


def test_two_workers_agree_on_a_precision_and_make_the_same_update_as_one(backbones, tmp_path):
    """The first worker has three examples in two micro-batches, the second has two in one.

    Then the first alone runs out of memory, then both share a frozen encoder's states, then they
    train causal models, and then the first alone has bf16.
    """
    for family in CAUSAL:
        (tmp_path / family).symlink_to(backbones(family))
    launcher = multiprocessing.get_context("spawn").Process(
        target=start_two_workers, args=(backbones("bart"), tmp_path)
    )
    launcher.start()
    try:
        alone = one_update(backbones("bart"), 10_000)
        frozen = one_update(backbones("bart"), 10_000, states=tmp_path / "alone")
        causal = [one_update(backbones(family), 10_000) for family in CAUSAL]
        launcher.join(180)
    finally:
        launcher.kill()  # torch ends the workers with it
    for rank in 0, 1:
        updates, precision = torch.load(tmp_path / f"{rank}.pt")
        torch.testing.assert_close(updates, [alone, alone, frozen, *causal], atol=2e-5, rtol=1e-4)
        assert precision == "float32"


def test_running_out_of_memory_does_not_change_the_update(backbones):
    unsplit, split = (one_update(backbones("t5"), 10_000, room) for room in (None, 60))
    torch.testing.assert_close(split, unsplit, atol=2e-5, rtol=1e-4)
    with pytest.raises(TooLargeError, match=r"One example of 77 tokens.*train\.recompute"):
        one_update(backbones("t5"), 10_000, room=40)


@pytest.mark.parametrize("fit", [TokenBudget.for_training, TokenBudget.for_decoding])
def test_a_budget_that_is_left_open_follows_the_devices_memory(backbones, fit, monkeypatch):
    def tokens(memory, requested=None, dtype=torch.bfloat16):
        monkeypatch.setattr("nets.data.budget.gpu_bytes", lambda device: memory)
        return fit(requested, model, dtype).tokens

    model, _ = tiny_model(backbones("bart"))
    assert tokens(80e9) == pytest.approx(5 * tokens(16e9), rel=0.01)
    assert tokens(80e9) == pytest.approx(2 * tokens(80e9, dtype=torch.float32), rel=0.01)
    assert (tokens(80e9, requested=300), tokens(1e3)) == (300, 1)
    assert tokens(None) == {"for_training": 2048, "for_decoding": 4096}[fit.__name__]


def test_micro_batches_do_not_change_the_update(backbones):
    unsplit, split = (one_update(backbones("t5"), budget) for budget in (10_000, 1))
    torch.testing.assert_close(split, unsplit, atol=2e-5, rtol=1e-4)


def test_resuming_gives_the_same_weights_bit_for_bit(backbones, tmp_path):
    unbroken, first, second = (learner_for(backbones("bart"), 0.1, batch_size=2) for _ in range(3))
    train(unbroken)
    progress = Progress(6)
    for _ in fit(first, OneShard(EXAMPLES), None, progress):
        if progress.step == 3:
            first.save(tmp_path)
            break
    second.restore(tmp_path)
    train(second, progress)
    torch.testing.assert_close(
        second.model.state_dict(), unbroken.model.state_dict(), atol=0, rtol=0
    )


def test_a_checkpoint_of_torchs_adamw_resumes_to_its_weights_bit_for_bit(tmp_path):
    torch.manual_seed(0)
    weight, gradients = torch.nn.Parameter(torch.randn(3, 4)), torch.randn(4, 3, 4)
    settings = TrainSettings(steps=4, new=Rate(0.1, 1), weight_decay=0.5, clip_norm=1000)
    adamw = torch.optim.AdamW([weight], betas=(0.9, 0.998), weight_decay=0.5, fused=True)
    for step, gradient in enumerate(gradients, start=1):
        if step == 3:
            state = {f"w/{key}": value for key, value in adamw.state[weight].items()}
            save_file(state | {"loss_scale": torch.tensor(1.0)}, tmp_path / "optimiser.safetensors")
            resumed = torch.nn.Parameter(weight.detach().clone())
        weight.grad = gradient.clone()
        adamw.param_groups[0]["lr"] = learning_rate(settings, settings.new, step)
        adamw.step()

    optimiser = Optimiser({"w": resumed}, set(), set(), {}, settings, scaled=False)
    optimiser.restore(tmp_path)
    for step in 3, 4:
        resumed.grad = gradients[step - 1].clone()
        optimiser.step(step, loss=torch.zeros(()))
    assert torch.equal(resumed, weight)


def test_a_non_finite_loss_never_reaches_the_weights(backbones):
    trainer = learner_for(backbones("bart"))
    trainer.model.decoder.bias.data[7] = torch.inf
    before = {name: weight.clone() for name, weight in trainer.model.state_dict().items()}
    with pytest.raises(DivergedError, match="at step 1"):
        train(trainer)
    torch.testing.assert_close(trainer.model.state_dict(), before, atol=0, rtol=0)


def test_training_stops_when_validation_stops_improving(backbones):
    trainer = learner_for(backbones("bart"), steps=200, validate_every=2, patience=2)
    progress = train(trainer, validation=OneShard(random_examples(seed=9)))
    assert progress.step == progress.best_step + 4 < 200
    assert progress.best_step == min(progress.validation, key=lambda point: point[1])[0]


def test_each_optimiser_has_its_own_weights(backbones):
    trainer = learner_for(backbones("roberta"), pretrained=Rate(0.0))
    before = {name: weight.clone() for name, weight in trainer.trained.items()}
    train(trainer)
    moved = {
        name for name, weight in trainer.trained.items() if not torch.equal(weight, before[name])
    }
    assert moved == {name for name in before if not name.startswith("encoder.")}


def test_the_schedules():
    noam = TrainSettings(steps=300_000, schedule="noam")
    rates = [learning_rate(noam, Rate(0.1, 10_000), step) for step in (5_000, 10_000, 40_000)]
    assert rates == pytest.approx([5e-4, 1e-3, 5e-4])
    rates = [learning_rate(TrainSettings(steps=5), Rate(1.0, 2), step) for step in range(1, 6)]
    assert rates == pytest.approx([0.5, 1, 0.75, 0.5, 0.25])
    assert with_defaults(TrainSettings(epochs=1.5, batch_size=4), "bart", 10).steps == 4


def test_each_epoch_holds_every_example_once_and_any_step_can_be_asked_first():
    sizes = [3, 1, 4] * WINDOW
    steps = sum(sizes) // 4
    order = Sampler(sizes, 4, seed=1)
    epochs = [
        [p for s in range(e * steps, (e + 1) * steps) for p in order.batch(s + 1)] for e in (0, 1)
    ]
    everything = [(shard, row) for shard, size in enumerate(sizes) for row in range(size)]
    assert sorted(epochs[0]) == sorted(epochs[1]) == everything
    assert epochs[0] != epochs[1]
    assert Sampler(sizes, 4, seed=1).batch(steps + 2) == epochs[1][4:8]
    assert Sampler(sizes, 4, seed=2).batch(1) != epochs[0][:4]


@pytest.mark.parametrize("family", ["led", "longt5"])
def test_a_sparse_encoder_can_lose_layers_recompute_and_read_a_short_source(backbones, family):
    losses = []
    for recompute in False, True:
        model = tiny_model(backbones(family), dropout=0.1, encoder_layers=1, length=70)
        trainer = trainer_of(*model, recompute=recompute)
        examples = random_examples([70, 3])
        losses.append([trainer.update(n, trainer.micro_batches(examples))["loss"] for n in (1, 2)])
    assert losses[0] == pytest.approx(losses[1])


def test_weight_decay_shrinks_the_matrices_and_spares_biases_and_norms(backbones):
    plain, decayed = (learner_for(backbones("bart"), weight_decay=decay) for decay in (0.0, 0.5))
    before = {name: w.detach().clone() for name, w in plain.trained.items()}
    for trainer in plain, decayed:
        trainer.update(1, trainer.micro_batches(EXAMPLES))
    for name, weight in decayed.trained.items():
        shrunk = 1e-2 * 0.5 * before[name] * (weight.ndim > 1)
        torch.testing.assert_close(weight, plain.trained[name] - shrunk)


def test_training_takes_no_gate_below_zero_and_leaves_a_stored_one_there(backbones):
    trainer = learner_for(backbones("bart"), steps=9)  # too few for any to be opened
    stored, fresh = (layer.graph_gate.weight for layer in trainer.model.decoder.layers)
    stored.data.fill_(-10)
    for _ in fit(trainer, OneShard(EXAMPLES), None, Progress(9)):
        assert fresh.min() >= 0 and -10 <= stored.min() <= stored.max() < -9
    assert fresh.max() > 0


@pytest.mark.parametrize(("rate", "gate_rate"), [(5e-4, 1.5e-3), (2.5e-3, 5e-3), (1e-2, 1e-2)])
def test_gates_learn_faster_only_at_low_rates(backbones, rate, gate_rate):
    trainer = learner_for(backbones("bart"), steps=1, new=Rate(rate))
    metrics = trainer.update(1, trainer.micro_batches(EXAMPLES))
    gates = torch.cat([layer.graph_gate.weight for layer in trainer.model.decoder.layers])
    assert metrics["learning_rate/new"] == rate
    assert gates.max().item() == pytest.approx(gate_rate, rel=1e-3)  # Adam's first step


@pytest.mark.parametrize(
    ("steps", "rate", "shares"),
    [(20, 5e-4, [0.125, 0.25]), (20, 5e-5, [0.0125, 0.025]), (2000, 5e-4, [0.25 / 7, 0.5 / 7])],
)
def test_new_gates_are_opened_over_the_first_steps_and_then_left_free(
    backbones, steps, rate, shares
):
    trainer = learner_for(backbones("bart"), steps=steps, new=Rate(rate))
    gates = [layer.graph_gate.weight for layer in trainer.model.decoder.layers]
    assert not torch.cat(gates).any()
    for step, share in enumerate(shares, start=1):
        trainer.update(step, trainer.micro_batches(EXAMPLES))
        assert torch.cat(gates).min().item() * HeadGate.GAIN >= share * 0.999
    for gate in gates:
        gate.data.fill_(-1)
    trainer.update(8, trainer.micro_batches(EXAMPLES))
    assert torch.cat(gates).max() < -0.9


def test_only_the_quick_start_hastens_the_graph_encoders_queries_and_keys(backbones):
    def factors(family, **settings):
        return tiny_model(backbones(family), **settings)[0].rate_factors()

    assert factors("bart")["graph_encoder.layers.0.attention.query.weight"] == 4
    assert "graph_encoder.layers.0.attention.value.weight" not in factors("bart")
    assert factors("bart", graph_start="plain") == factors("roberta") == {}
