"""Load the right tokenizer for a backbone. Importing this needs no torch."""

import json
from pathlib import Path

from nets.backbones import is_causal
from nets.data.causal_tokenizer import CausalTokenizer
from nets.data.tokenizer import Tokenizer


def load_tokenizer(folder: Path) -> Tokenizer:
    """Load the tokenizer of a backbone, or of a model that was trained from one."""
    if (description := folder / "model.json").exists():
        config = json.loads(description.read_bytes())["encoder"]
    else:
        config = json.loads((folder / "config.json").read_bytes())
    return CausalTokenizer(folder) if is_causal(config) else Tokenizer(folder)
