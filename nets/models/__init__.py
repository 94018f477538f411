"""The summarisers and the frame tagger."""
