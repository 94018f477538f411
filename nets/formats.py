"""The version check that every stored format shares.

It lives here because a model folder must open with this package alone.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from nets.migrations import with_all_weights, with_graph_start

Fields = dict[str, Any]


@dataclass(frozen=True)
class Format:
    """A kind of stored JSON document. Its version rises only by gaining a migration."""

    migrations: tuple[Callable[[Fields], Fields], ...] = ()  # each raises the version by one
    error: type[Exception] = ValueError  # raised for a document that is too new

    @property
    def version(self) -> int:
        return 1 + len(self.migrations)

    def stamped(self, fields: Mapping[str, Any]) -> Fields:
        return {"format_version": self.version, **fields}

    def upgraded(self, document: Mapping[str, Any], place: object) -> Fields:
        """Bring a document to the current version, and return its fields without the version."""
        fields = {**document}
        if (version := fields.pop("format_version")) > self.version:
            raise self.error(
                f"{place} was written by a newer bassline: its format_version is {version}, and "
                f"this one reads up to {self.version}. Upgrade to open it."
            )
        for migrate in self.migrations[version - 1 :]:
            fields = migrate(fields)
        return fields


MODEL = Format((with_graph_start, with_all_weights))  # model.json
TAGGER = Format()  # tagger.json
WEIGHTS = "model.safetensors"
BASE_WEIGHTS = "base.safetensors"  # in the folder of a model that was trained on a frozen base
