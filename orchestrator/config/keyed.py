"""Which settings enter a fingerprint, so that a new field leaves earlier keys alone."""

from dataclasses import fields
from typing import Any

# Version 0.1.0 hashed these fields whatever their values. Never add to them.
_ALWAYS = {
    "Augmentation": "nodes edges shortcut_edges supernode",
    "Columns": "id source summary split",
    "DecodeSettings": "beam_size length_penalty block_ngrams min_length max_length",
    "AshaSettings": "grace_steps reduction_factor",
    "Holdout": "validation test seed",
    "ModelSettings": "kind backbone pretrained prompt long_input window_tokens omega "
    "propagation_steps graph_layers frame_graphs graph_update definition_encoder encoder_layers "
    "decoder_layers feed_forward dropout",
    "Predictions": "path column id list format encoding markers",
    "Rate": "learning_rate warmup_steps",
    "Reading": "format columns source_list summary_list separator encoding skip_bad_rows",
    "TaggerSettings": "layers trained_layers width dropout",
    "TrainSettings": "steps epochs batch_size precision schedule pretrained new beta1 beta2 "
    "label_smoothing clip_norm validate_every patience",
}
# For a later setting whose default is not what 0.1.0 did, the value that is.
_AS_AT_FIRST = {"graph_start": "plain"}


def keyed(settings: Any, *without: str) -> dict[str, Any]:
    """Pick the fields of a dataclass to hash. A later setting counts only off its default."""
    own = {f.name: getattr(settings, f.name) for f in fields(settings) if f.name not in without}
    if (always := _ALWAYS.get(type(settings).__name__)) is None:
        return own
    defaults = vars(type(settings)()) | _AS_AT_FIRST
    return {name: v for name, v in own.items() if name in always.split() or v != defaults[name]}
