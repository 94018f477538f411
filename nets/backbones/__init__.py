"""The supported families of pretrained models. Importing this needs no torch."""

from nets.backbones.bart import Bart, Pegasus
from nets.backbones.bert import Bert, Roberta
from nets.backbones.family import BackboneFamily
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
