"""Run Stanza's coreference on many documents, batching the passes of its transformer."""

from collections.abc import Iterator, Sequence
from itertools import chain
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
    states = iter(_encoded(model, list(chain.from_iterable(windows))))
    try:
        for document, document_windows in zip(documents, windows, strict=True):
            subwords = torch.cat([next(states) for _ in document_windows])
            # Stanza calls this method to encode a document, and so gets the batched states.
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
    for indices in _batches([len(window) for window in windows]):
        batch = pad_sequence([windows[index] for index in indices], True, pad).to(device)
        hidden = encoder(input_ids=batch, attention_mask=batch != pad)["last_hidden_state"]
        for index, row, kept in zip(indices, hidden, ~torch.isin(batch, special), strict=True):
            states[index] = row[kept]
    return [states[index] for index in range(len(windows))]


def _batches(lengths: list[int]) -> Iterator[list[int]]:
    """Group the indices of windows of similar length, up to BATCH_TOKENS with padding."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    while order:
        count = max(BATCH_TOKENS // lengths[order[0]], 1)
        yield order[:count]
        del order[:count]
