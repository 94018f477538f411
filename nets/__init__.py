"""Models, training and beam search. This package needs only torch and transformers.

Shapes are written with these letters throughout:

    B  sources in a batch       S  source tokens        D  model width
    K  beams per source         T  target tokens        H  attention heads
    N  nodes, supernode first   E  edges                W  width of one head
    V  vocabulary               M  node-subword links   L  tokens of a source with its target

Masks are boolean, and true where attention is allowed.
"""

from typing import TYPE_CHECKING, Any

from nets.models.specs import MODELS

if TYPE_CHECKING:
    from nets.models.bass import Bass
    from nets.models.dgabs import DgAbs
    from nets.models.seq2seq import Seq2Seq

_SPECS = {
    spec.network.rpartition(":")[2]: spec for spec in MODELS.values() if not spec.writes_graph
}
__all__ = list(_SPECS)  # the models that a user's class may extend


def __getattr__(name: str) -> Any:
    """Import a model on first use, so that planning needs no torch."""
    if name not in _SPECS:
        raise AttributeError(f"module 'nets' has no attribute {name!r}")
    return _SPECS[name].load()
