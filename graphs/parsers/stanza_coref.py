"""Stanza's coreference for many documents, with its transformer run on batches of them."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from stanza.models.common.doc import Document
from stanza.pipeline.coref_processor import CorefProcessor
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

BATCH_TOKENS = 2048


def resolve(processor: CorefProcessor, documents: Sequence[Document]) -> None:
    """Set each document's `coref`.

    Stanza's bulk call links mentions of different documents. Its call for one pads every window
    to 512 subwords, and so costs as much for a line as for a page.
    """
    model = processor._model
    windows = [_windows(model, document) for document in documents]
    states = iter(_encoded(model, [window for listed in windows for window in listed]))
    try:
        for document, listed in zip(documents, windows, strict=True):
            subwords = torch.cat([next(states) for _ in listed])
            model._bertify = lambda _, subwords=subwords: subwords
            processor.process(document)
    finally:
        vars(model).pop("_bertify", None)


def _windows(model: Any, document: Document) -> list[Tensor]:
    """Split a document's subword ids as Stanza does, without the padding at their ends."""
    from stanza.models.coref.bert import get_subwords_batches  # it imports transformers

    sentences = [sentence.words for sentence in document.sentences]
    built = model.build_doc(
        {
            "cased_words": [word.text for words in sentences for word in words],
            "sent_id": [number for number, words in enumerate(sentences) for _ in words],
        }
    )
    padded = torch.tensor(get_subwords_batches(built, model.config, model.tokenizer))
    return [ids[: (ids != model.tokenizer.pad_token_id).nonzero().max() + 1] for ids in padded]


def _encoded(model: Any, windows: list[Tensor]) -> list[Tensor]:
    """Compute the states of each window's subwords, leaving out the special tokens."""
    tokenizer, device, states = model.tokenizer, model.config.device, {}
    pad = tokenizer.pad_token_id
    ids = [tokenizer.cls_token_id, tokenizer.sep_token_id, pad, tokenizer.eos_token_id]
    special = torch.tensor([token for token in ids if token is not None], device=device)
    encoder = model.bert.encoder if "t5" in model.config.bert_model else model.bert
    for places in _batches([len(window) for window in windows]):
        batch = pad_sequence([windows[place] for place in places], True, pad).to(device)
        hidden = encoder(input_ids=batch, attention_mask=batch != pad)["last_hidden_state"]
        for place, row, kept in zip(places, hidden, ~torch.isin(batch, special), strict=True):
            states[place] = row[kept]
    return [states[place] for place in range(len(windows))]


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Group the places of windows of like length, up to BATCH_TOKENS with their padding."""
    order = sorted(range(len(lengths)), key=lambda place: -lengths[place])
    while order:
        count = max(BATCH_TOKENS // lengths[order[0]], 1)
        yield order[:count]
        del order[:count]
