"""Clean up every system's summaries in the same way before they are scored."""

from collections.abc import Mapping

from orchestrator.data.cleanup.escapes import respelled
from orchestrator.data.cleanup.markers import unmarked, usual_tags
from orchestrator.data.tally import Tally


def cleaned(
    summaries: list[str],
    reference_spellings: Mapping[str, int],
    tally: Tally,
    *,
    one_line: bool = False,
) -> list[str]:
    """Remove thoughts and markers, and spell brackets and quotation marks as the references do."""
    usual = usual_tags(summaries)
    summaries = [unmarked(text, tally.markers, usual, one_line=one_line) for text in summaries]
    return respelled(summaries, reference_spellings, tally.respellings)
