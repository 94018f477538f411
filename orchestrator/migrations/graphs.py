"""Withdraw the users' graphs that were stored without their attributes, before format 4.

They are read or built again. A model is trained again only if they then have any that it reads,
which `Train.made_from` sees to.
"""

from orchestrator.stages.encode import Encode
from orchestrator.store.cache_store import Store

ATTRIBUTES_FORMAT = 4


def migrate_graphs(encode: Encode, store: Store) -> None:
    graph = encode.graph
    if not (graph and graph.builder.is_users):
        return
    # Building may be dear, so a builder's graphs stay unless it could have given any attribute.
    code, files = graph.builder.code, graph.builder.option_files
    words = b"features", b"frames"  # typed edges were refused, except in a graph of frames
    names_any = code and any(word in file for word in words for file in code.files.values())
    if code and not (names_any or (files and files.digests)):
        return
    for stage in filter(None, (graph.given, encode)):
        for entry in filter(None, stage.stored(store) if stage.is_begun(store) else ()):
            if entry.format_version < ATTRIBUTES_FORMAT:
                store.withdraw(entry.name)
