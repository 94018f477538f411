"""FrameNet on this machine, the two frame parsers, their scores, and the tagger's training.

Importing this needs no torch or transformers; `examples` and `neural` do.
"""

from orchestrator.components.frames.framenet import framenet
from orchestrator.components.frames.parser_spec import load_frame_parser
