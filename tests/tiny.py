"""Tiny backbones, made with the real libraries, and a small corpus of made-up news."""

import json
import random

FAMILIES = ["bart", "pegasus", "t5", "flan-t5", "led", "longt5", "longt5-local", "roberta", "bert"]
ENCODER_DECODERS = FAMILIES[:-2]
CAUSAL = ["llama", "qwen2", "gpt2"]
NLI_LABELS = {0: "contradiction", 1: "neutral", 2: "ENTAILMENT"}
CHAT = "{% for m in messages %}<s>{{ m.role }}: {{ m.content }}</s>{% endfor %}<s>assistant:"
TURNS = (
    "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|stop|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)

WHO = ["The council", "The museum", "A bakery", "The railway", "The orchestra", "A shipyard"]
DID = ["opened", "sold", "repaired", "closed", "bought", "painted"]
WHAT = ["a bridge", "the old mill", "two ferries", "a library", "the harbour wall", "a garden"]
WHEN = ["on Monday", "last spring", "in May", "after the storm"]


def story(rng, sentences=3):
    who, did, what = rng.choice(WHO), rng.choice(DID), rng.choice(WHAT)
    rest = [
        f"It also {rng.choice(DID)} {rng.choice(WHAT)} {rng.choice(WHEN)}."
        for _ in range(sentences - 1)
    ]
    return " ".join([f"{who} {did} {what} {rng.choice(WHEN)}.", *rest]), f"{who} {did} {what}"


def write_corpus(folder, *, sizes=(24, 6, 8), sentences=3, documents=1):
    rng = random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    for split, size in zip(["train", "validation", "test"], sizes, strict=True):
        rows = []
        for index in range(size):
            texts, summaries = zip(*(story(rng, sentences) for _ in range(documents)), strict=True)
            rows.append({"id": f"{split}-{index}", "documents": texts, "summaries": summaries[:1]})
        (folder / f"{split}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def save_backbone(family, folder, width=32):
    import torch
    import transformers as hf

    if family in CAUSAL:
        save_causal(family, folder, width)
        return
    tokenizer = _tokenizer(family)
    shared = {"vocab_size": len(tokenizer), "pad_token_id": tokenizer.pad_token_id}
    if family in ("bart", "pegasus", "led", "nli"):
        specific = {
            "led": {"max_encoder_position_embeddings": 64, "attention_window": 8},
            "nli": {"max_position_embeddings": 64, "id2label": NLI_LABELS},
        }.get(family, {"max_position_embeddings": 64, "scale_embedding": family == "pegasus"})
        config = hf.AutoConfig.for_model(
            family.replace("nli", "bart"), d_model=width, encoder_layers=1, decoder_layers=2,
            encoder_attention_heads=2, decoder_attention_heads=2, encoder_ffn_dim=48,
            decoder_ffn_dim=48, **specific, **shared,
        )  # fmt: skip
    elif "t5" in family:
        flan = {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
        sparse = {"local_radius": 3, "global_block_size": 4}
        specific = {
            "flan-t5": flan,
            "longt5": flan | sparse | {"encoder_attention_type": "transient-global"},
            "longt5-local": sparse,
        }.get(family, {})
        config = hf.AutoConfig.for_model(
            "longt5" if "long" in family else "t5", d_model=width, d_kv=8, d_ff=48, num_layers=1,
            num_decoder_layers=2, num_heads=3, relative_attention_num_buckets=8,
            relative_attention_max_distance=12, decoder_start_token_id=0, **shared, **specific,
        )  # fmt: skip
    elif family == "chat":
        tokenizer.chat_template = CHAT
        config = hf.LlamaConfig(
            hidden_size=width, num_hidden_layers=1, num_attention_heads=2, intermediate_size=48,
            max_position_embeddings=96, bos_token_id=0, eos_token_id=2, **shared,
        )  # fmt: skip
    else:
        config = hf.AutoConfig.for_model(
            family, hidden_size=width, num_hidden_layers=1, num_attention_heads=2,
            intermediate_size=48, max_position_embeddings=66, **shared,
        )  # fmt: skip
    torch.manual_seed(0)
    auto = hf.AutoModelForSeq2SeqLM if config.is_encoder_decoder else hf.AutoModel
    auto = {"chat": hf.AutoModelForCausalLM, "nli": hf.AutoModelForSequenceClassification}.get(
        family, auto
    )
    model = auto.from_config(config)
    if family in ("flan-t5", "longt5"):
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight) / 6)
    with torch.no_grad():
        # Norms start as ones and biases as zeros, which would hide a mistake in a weight map.
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight) * weight.requires_grad
        if hasattr(model, "final_logits_bias"):
            model.final_logits_bias.normal_(std=0.1)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def save_causal(model_type, folder, width=32, **settings):
    """GPT-2 has no chat template. The others' turns end in a token that is not their `eos`."""
    import torch
    import transformers as hf

    rng = random.Random(0)
    texts = [story(rng)[0] for _ in range(200)] + ["Summarize the following text.\n\nSummary:"] * 99
    texts += ["user\nassistant\nGraph:"] * 99
    tokenizer = hf.GPT2Tokenizer({"<|endoftext|>": 0}, []).train_new_from_iterator(
        texts, 450, new_special_tokens=["<|start|>", "<|stop|>"]
    )
    if model_type != "gpt2":
        tokenizer.chat_template = TURNS
        settings = {"num_key_value_heads": 2, "intermediate_size": 48} | settings
    config = hf.AutoConfig.for_model(
        model_type, vocab_size=len(tokenizer), hidden_size=width, num_hidden_layers=3,
        num_attention_heads=4, max_position_embeddings=256, bos_token_id=0, eos_token_id=0,
        pad_token_id=None, tie_word_embeddings=model_type != "qwen2", **settings,
    )  # fmt: skip
    torch.manual_seed(0)
    model = hf.AutoModelForCausalLM.from_config(config)
    with torch.no_grad():
        for weight in model.parameters():
            weight += 0.1 * torch.randn_like(weight)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)


def _tokenizer(family):
    import transformers as hf

    rng = random.Random(0)
    texts = [story(rng)[0] for _ in range(200)]
    if family in ("bart", "roberta", "led", "chat", "nli"):
        specials = {token: i for i, token in enumerate(["<s>", "<pad>", "</s>", "<unk>", "<mask>"])}
        return hf.RobertaTokenizer(specials, []).train_new_from_iterator(texts, 400)
    words = sorted({word for text in texts for word in text.replace(".", "").split()})
    letters = [chr(code) for code in range(33, 127)]
    if family == "bert":
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters]
        pieces = dict.fromkeys([*pieces, *(f"##{letter}" for letter in letters)])
        return hf.BertTokenizer({piece: i for i, piece in enumerate(pieces)}, do_lower_case=False)
    pieces = [("<pad>", 0.0), ("</s>", 0.0), ("<unk>", 0.0), ("▁", -5.0)]
    pieces += [(f"▁{word}", -4.0) for word in words] + [(letter, -9.0) for letter in letters]
    return hf.T5Tokenizer(pieces, extra_ids=0)
