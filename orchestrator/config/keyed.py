"""Select the settings that enter a cache key, so that adding a setting moves no stored key."""

from dataclasses import fields
from typing import Any

# These fields are hashed whatever their values. Adding one here would move every stored key.
_ALWAYS_HASHED = {
    "Augmentation": ("nodes", "edges", "shortcut_edges", "supernode"),
    "Columns": ("id", "source", "summary", "split"),
    "DecodeSettings": ("beam_size", "length_penalty", "block_ngrams", "min_length", "max_length"),
    "AshaSettings": ("grace_steps", "reduction_factor"),
    "Holdout": ("validation", "test", "seed"),
    "ModelSettings": (
        "kind", "backbone", "pretrained", "prompt", "long_input", "window_tokens", "omega",
        "propagation_steps", "graph_layers", "frame_graphs", "graph_update", "definition_encoder",
        "encoder_layers", "decoder_layers", "feed_forward", "dropout",
    ),
    "Predictions": ("path", "column", "id", "list", "format", "encoding", "markers"),
    "Rate": ("learning_rate", "warmup_steps"),
    "Reading": (
        "format", "columns", "source_list", "summary_list", "separator", "encoding",
        "skip_bad_rows",
    ),
    "TaggerSettings": ("layers", "trained_layers", "width", "dropout"),
    "TrainSettings": (
        "steps", "epochs", "batch_size", "precision", "schedule", "pretrained", "new", "beta1",
        "beta2", "label_smoothing", "clip_norm", "validate_every", "patience",
    ),
}  # fmt: skip
# Any other field is left out at its neutral value, which is its default unless it is given here.
_NEUTRAL = {"graph_start": "plain"}


def keyed(settings: Any, *without: str) -> dict[str, Any]:
    """Return the fields of a dataclass that are to be hashed."""
    values = {f.name: getattr(settings, f.name) for f in fields(settings) if f.name not in without}
    if (always := _ALWAYS_HASHED.get(type(settings).__name__)) is None:
        return values
    neutral = vars(type(settings)()) | _NEUTRAL
    return {name: v for name, v in values.items() if name in always or v != neutral[name]}
