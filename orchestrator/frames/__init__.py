"""FrameNet on this machine, the two frame parsers, their scores, and the tagger's training."""
