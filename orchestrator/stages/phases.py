"""The steps of the pipeline, in their order."""

from typing import Literal, get_args

Phase = Literal["read", "annotate", "encode", "train", "decode", "score"]
PHASES: tuple[Phase, ...] = get_args(Phase)
