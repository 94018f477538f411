"""The supported families of pretrained models. Importing this needs no torch."""

from collections.abc import Mapping
from typing import Any

from nets.backbones.bart import Bart, Pegasus
from nets.backbones.bert import Bert, Roberta
from nets.backbones.causal import Causal
from nets.backbones.family import BackboneFamily, Family
from nets.backbones.led import Led
from nets.backbones.long_t5 import LongT5
from nets.backbones.t5 import T5

# By the `model_type` of transformers' config.json.
FAMILIES: dict[str, BackboneFamily] = {
    "bart": Bart(),
    "pegasus": Pegasus(),
    "t5": T5(),
    "led": Led(),
    "longt5": LongT5(),
    "bert": Bert(),
    "roberta": Roberta(),
}


def is_causal(config: Mapping[str, Any]) -> bool:
    return config.get("model_type") not in FAMILIES and Causal.describes(config)


def family_of(model_type: str) -> Family:
    """Look up a supported backbone's family. Any type without an entry is a causal model's."""
    return FAMILIES.get(model_type) or Causal()
