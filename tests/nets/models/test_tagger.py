import numpy as np
import pytest
import torch
from transformers import AutoModel

from nets.models.tagger import syntax
from nets.models.tagger.examples import Tagged
from nets.models.tagger.folder import load_tagger, save_tagger, start_tagger
from nets.models.tagger.settings import Inventory, TaggerSettings
from nets.settings import Rate, TrainSettings
from nets.training.schedule import with_defaults
from nets.training.trainer import Trainer

INVENTORY = Inventory(labels=20, frames=5, names=4, fingerprint="")


def random_heads(rng, size):
    order, heads = rng.permutation(size), np.full(size, -1)
    for rank in range(1, size):
        heads[order[rank]] = order[rng.integers(rank)] if rng.random() < 0.9 else -1
    return heads


def example(seed):
    """Answers that the priors know nothing of."""
    rng = np.random.default_rng(seed)
    size = 4 + seed
    columns = {
        "subwords": rng.integers(5, 90, size + 2),
        "words": [(word + 1, 1, 2, head) for word, head in enumerate(random_heads(rng, size))],
        "candidates": [(word, word, word, 0, 0, rng.integers(2)) for word in range(3)],
        "senses": [(c, f, -69, f == 1 + (c + seed) % 2) for c in range(3) for f in (1, 2)],
        "predicates": [(p, p, p, 1 + p) for p in range(1 + seed % 2)],
        "roles": [
            (p, r, 5 + 3 * p + r, r, 1, -100, r != 1, *sorted(rng.integers(size, size=2)))
            for p in range(1 + seed % 2)
            for r in range(2 + seed % 2)
        ],
        "phrases": [(0, 3, 2, 1, 3)],
        "hints": [(0, 1, 200)],
    }
    return Tagged.from_columns(columns)


EXAMPLES = [example(seed) for seed in range(4)]


def start(backbone, **settings):
    return start_tagger(backbone, TaggerSettings(width=16, dropout=0, **settings), INVENTORY, 1)


def loss(model, examples):
    batch = model.collate(examples)
    return model.loss(batch, 0.0)


@pytest.mark.parametrize("seed", range(5))
def test_the_features_of_paths_and_spans_equal_loops(seed):
    heads = random_heads(np.random.default_rng(seed), 9)

    def chain(word):
        return {word} | chain(heads[word]) if word >= 0 else set()

    above = syntax.ancestry(heads)
    for (source, word), path in np.ndenumerate(syntax.paths(above, np.arange(9))):
        up, down = len(chain(source) - chain(word)), len(chain(word) - chain(source))
        assert divmod(path, 5) == (min(up, 4), min(down, 4))
    for number, (first, last, highest, shape) in enumerate(np.array(syntax.spans(heads, above)).T):
        inside = range(first, last + 1)
        pieces = sum(heads[word] not in inside for word in inside)
        cut = sum(heads[word] in inside for word in range(9) if word not in inside)
        assert highest == min(inside, key=lambda word: len(chain(word)))
        assert divmod(shape // 9, 4) == (min(pieces, 4) - 1, min(cut, 3))
        assert syntax.span_number(9, first, last) == number


@pytest.mark.parametrize("family", ["roberta", "bert"])
@pytest.mark.parametrize("trained_layers", [0, 1])
def test_packed_sentences_get_the_backbones_own_states(backbones, family, trained_layers):
    model, _ = start(backbones(family), trained_layers=trained_layers)
    reference = AutoModel.from_pretrained(backbones(family))
    sentences = [sentence.subwords["id"] for sentence in EXAMPLES] * 20  # more than one row holds
    expected = torch.cat([reference(torch.tensor(ids)[None])[0][0] for ids in sentences[:4]] * 20)
    for training in (False, True, True):  # the last pass remembers the frozen layers' states
        states = model.train(training).encoder(sentences)
        torch.testing.assert_close(states[:, 32:], expected, atol=1e-5, rtol=1e-4)


def test_a_batch_has_the_loss_of_its_sentences_and_reaches_every_weight(backbones):
    model, _ = start(backbones("roberta"))
    together = loss(model, EXAMPLES)
    torch.testing.assert_close(together, sum(loss(model, [sentence]) for sentence in EXAMPLES))
    together.backward()
    assert all((weight.grad is not None) == weight.requires_grad for weight in model.parameters())


def test_each_role_has_one_distribution_over_the_spans_and_none(backbones):
    model, _ = start(backbones("roberta"))
    batch = model.collate(EXAMPLES)
    _, frames, spans, unfilled = model(batch)
    totals = unfilled.exp().index_add(0, batch.arguments.owners, spans.exp())
    torch.testing.assert_close(totals, torch.ones_like(totals))
    torch.testing.assert_close(frames.exp().view(-1, 2).sum(1), torch.ones(12))


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_it_overfits_and_survives_saving(backbones, tmp_path, precision):
    model, pretrained = start(backbones("roberta"))
    settings = TrainSettings(steps=50, new=Rate(2e-2), label_smoothing=0, precision=precision)
    trainer = Trainer(model, pretrained, with_defaults(settings, "roberta", 4), torch.device("cpu"))
    losses = [
        trainer.update(step, trainer.micro_batches(EXAMPLES))["loss"] for step in range(1, 51)
    ]
    assert losses[-1] < 0.05 * losses[0]
    save_tagger(model, backbones("roberta"), tmp_path)
    assert loss(load_tagger(tmp_path), EXAMPLES) == loss(model.eval(), EXAMPLES)
