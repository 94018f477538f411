"""Check that a study's prompts are filled in, and that its inputs fit the backbone."""

from collections.abc import Iterable
from functools import partial

from nets.data.prompts import GRAPH, lost_instruction, placeholder_fault, placeholders
from orchestrator.config.typed import ResolvedConfig
from orchestrator.errors import InputError
from orchestrator.inference.settings import SETTINGS_FILE
from orchestrator.stages.encode import Encode
from orchestrator.stages.truncation import tokenizer_of
from orchestrator.store.fingerprints import fingerprint, memoised


def check_placeholders(runs: Iterable[ResolvedConfig]) -> None:
    """Refuse an unknown placeholder, and a `{graph}` that nothing fills or that no arm can drop."""
    prompts = [(run, run.experiment.model.prompt or "") for run in runs]
    filled = {prompt for run, prompt in prompts if run.experiment.model.kind == "linearized"}
    for run, prompt in prompts:
        fault = placeholder_fault(prompt)
        # A trained backbone brings the prompt of its own study, where another arm had a graph.
        is_inherited = run.origin("model.prompt").endswith(SETTINGS_FILE)
        if not (fault or is_inherited) and GRAPH in placeholders(prompt) and prompt not in filled:
            fault = f"holds {GRAPH}, but no variant with it has model.kind: linearized."
        if (
            not fault
            and run.experiment.model.kind != "linearized"
            and (lost := lost_instruction(prompt))
        ):
            fault = (
                f"has more than the graph in {lost!r}, which an arm without a graph leaves out. "
                f"Set {GRAPH} and its heading apart with blank lines."
            )
        if fault:
            raise InputError(f"{run.origin('model.prompt')}: model.prompt {fault}")


def check_input_length(run: ResolvedConfig, data: Encode) -> None:
    """Refuse a prompt that leaves the source no room, or an input that leaves the summary none."""
    backbone, experiment = data.truncation.backbone, run.experiment
    if not (backbone.version and (backbone.family.is_causal or experiment.model.prompt)):
        return
    key = fingerprint("input lengths", data.truncation.key, data.graph_tokens)
    empty, longest = memoised(key, partial(_lengths, data))
    length, origin = data.truncation.length, run.origin("data.max_source_tokens")
    if not backbone.family.is_causal and empty >= length:
        raise InputError(
            f"{origin}: model.prompt takes {empty:,} of data.max_source_tokens, {length:,}, which "
            "leaves none for the source. Shorten the one or raise the other."
        )
    summary = max(data.target_length, experiment.decode.max_length)
    if backbone.family.is_causal and backbone.positions and longest + summary > backbone.positions:
        graph = f"{data.graph_tokens:,} for model.max_graph_tokens, " if data.graph_tokens else ""
        raise InputError(
            f"{origin}: {backbone.name} has {backbone.positions:,} positions, but needs {length:,} "
            f"for data.max_source_tokens, {graph}{longest - length - (data.graph_tokens or 0):,} "
            f"for the prompt, and {summary:,} for data.max_target_tokens or decode.max_length. "
            "Lower one of these."
        )


def _lengths(data: Encode) -> list[int]:
    truncation = data.truncation
    empty = tokenizer_of(truncation.backbone).source([""], truncation.length, truncation.prompt)
    return [len(empty.ids), data.longest_input]
