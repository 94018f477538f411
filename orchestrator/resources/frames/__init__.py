"""FrameNet on this machine, the two frame parsers, their scores, and the tagger's training.

Importing this needs no torch or transformers; `examples` and `neural` do.
"""

from orchestrator.resources.frames.index import framenet
from orchestrator.resources.frames.parsers import load_frame_parser
