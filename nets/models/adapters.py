"""Merge an adapter that peft saved into its base, as a plain transformers folder."""

from pathlib import Path

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from nets.models.pretrained import with_vocabulary


def merge_adapter(adapter: Path, base: Path, folder: Path) -> None:
    from peft import PeftConfig, PeftModel

    if (settings := PeftConfig.from_pretrained(str(adapter))).is_prompt_learning:
        raise ValueError("it holds a soft prompt, which cannot be merged into the weights")
    if settings.task_type not in (None, "CAUSAL_LM", "SEQ_2_SEQ_LM"):
        raise ValueError(f"it was trained for {settings.task_type}, and writes no text")
    has_encoder = AutoConfig.from_pretrained(base, trust_remote_code=False).is_encoder_decoder
    auto = AutoModelForSeq2SeqLM if has_encoder else AutoModelForCausalLM
    model = auto.from_pretrained(base, dtype=torch.float32, trust_remote_code=False)
    has_tokenizer = (adapter / "tokenizer_config.json").exists()
    tokenizer = AutoTokenizer.from_pretrained(
        adapter if has_tokenizer else base, trust_remote_code=False
    )
    if has_tokenizer:
        with_vocabulary(model, len(tokenizer))
    # Without the check, a folder that does not fit would give the plain base.
    adapted = PeftModel.from_pretrained(model, adapter, strict_adapter_check="error")
    adapted.merge_and_unload().save_pretrained(folder)
    tokenizer.save_pretrained(folder)
