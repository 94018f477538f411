"""What a machine must have: downloads, backbones, parsers and FrameNet."""
