"""FrameNet: its index, frame parsers on top of a dependency parse, and DG-ABS's graphs."""

from graphs.frames.graph import EDGE_TYPES, FrameGraph, align_frames, build_frame_graph
from graphs.frames.index import FrameNet
from graphs.frames.interface import FRAME_COLUMNS, FRAMES_VERSION, Evocation, FrameParser, Frames
from graphs.frames.release import FrameNetError
