"""Frame-semantic parsing, between `graphs.frames` and the tagger in `nets.models.tagger`.

- `framenet`: downloads FrameNet and compiles its index.
- `parser_spec`: loads the lexicon parser or the neural one.
- `neural_parser`: a trained tagger as a frame parser.
- `gold`: FrameNet's annotations, aligned with a dependency parse.
- `tagger_examples`: the tagger's features and training examples.
- `parser_scores`: scores a frame parser against FrameNet's annotations.

Importing this package loads neither torch nor transformers. `neural_parser` and `tagger_examples`
need them.
"""

from orchestrator.components.frames.framenet import framenet
from orchestrator.components.frames.parser_spec import load_frame_parser
