"""A typed graph of a meeting whose lines read `Speaker: words`: who said what, after what."""

import re

from graphs import Document

TURN = re.compile(r"^(?P<speaker>[^:\n]{1,40}): *(?P<words>\S.*)$", re.MULTILINE)


def meeting(documents: list[Document]) -> dict:
    """Make a node for each turn, and one without words for each speaker."""
    nodes: dict[str, dict] = {}
    edges = []
    for number, document in enumerate(documents):
        previous = None
        for turn in TURN.finditer(document.text):
            speaker, name = turn["speaker"], f"turn {number}.{turn.start()}"
            is_question = turn["words"].rstrip().endswith("?")
            nodes[speaker] = {"type": "speaker", "label": speaker}
            nodes[name] = {"type": "turn", "spans": [[number, *turn.span("words")]]}
            words = len(turn["words"].split())
            edges.append({"from": speaker, "to": name, "type": "says", "weight": words / 10})
            if previous:
                edges.append({"from": name, "to": previous[0], "type": previous[1]})
            previous = name, "answers" if is_question else "follows"
    return {"nodes": [{"id": key, **node} for key, node in nodes.items()], "edges": edges}


meeting.needs_parse = False  # type: ignore[attr-defined]
