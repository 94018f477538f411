"""Estimate the time, memory and disk that parsing will take, for each parser's pool of actors."""

from collections import defaultdict
from collections.abc import Iterator

from orchestrator.config.schema import Pool
from orchestrator.machine.hardware import total_memory
from orchestrator.machine.processes import ACTOR_MEMORY
from orchestrator.stages.annotate import Annotate
from orchestrator.stages.stage import stage_request
from orchestrator.study.forecast.parser_speed import parser_speed
from orchestrator.study.forecast.stage_costs import PARSE_BYTES, Cost, Costs
from orchestrator.study.plan import Plan

_ACTOR_BYTES = 0.45e9  # besides its parser
_RAY_SHARE = 0.7  # of the memory; the rest is its object store


def parser_costs(plan: Plan, costs: Costs, *, may_time: bool) -> Iterator[tuple[Cost, str]]:
    """Yield each parser's cost, and where its speed comes from, which is empty for the default."""
    stages = plan.stages()
    for remaining in _tokens_left([s for s in stages if isinstance(s, Annotate)], costs):
        largest, tokens = max(remaining, key=remaining.__getitem__), sum(remaining.values())
        pool = stage_request(largest, plan.experiment.resources, stages)
        gpu = pool.gpus != 0 and costs.machine.gpus > 0 and largest.parser.name != "corenlp"
        speed = parser_speed(largest, plan.store, tokens, gpu=gpu, may_time=may_time)
        shards = {stage: costs.sizes(stage.read).shards for stage in remaining}
        actors = min(_actors(largest, pool, costs, gpu=gpu), sum(shards.values()))
        actor_tokens = max(
            tokens / actors, *(remaining[stage] / shards[stage] for stage in remaining)
        )
        if gpu:
            actor_tokens = max(actor_tokens, tokens / costs.machine.gpus)
        elif largest.neural:  # its threads take the cores that no actor has
            actor_tokens /= pool.cpus or max(costs.machine.cores // actors, 1)
        seconds = speed.start_seconds + actor_tokens / speed.tokens_per_second
        yield (
            Cost(seconds, actors * (_ACTOR_BYTES + speed.memory), tokens * PARSE_BYTES),
            speed.basis,
        )


def _tokens_left(stages: list[Annotate], costs: Costs) -> list[dict[Annotate, float]]:
    """For each parser, count the tokens of each split that are still to be parsed.

    Only a split's longest truncation counts, since the shorter ones share its blocks.
    """
    families = defaultdict[str, list[Annotate]](list)
    for stage in stages:
        families[stage.family].append(stage)
    parsers = defaultdict[str, dict[Annotate, float]](dict)
    for truncations in families.values():
        if remaining := [stage for stage in truncations if not stage.done(costs.store)]:
            longest = max(remaining, key=lambda stage: stage.truncation.length)
            stored = max(
                (costs.parsed_tokens(s) for s in truncations if s not in remaining), default=0
            )
            parsers[longest.parser.key][longest] = max(costs.parsed_tokens(longest) - stored, 0)
    return list(parsers.values())


def _actors(stage: Annotate, pool: Pool, costs: Costs, *, gpu: bool) -> int:
    """Count the actors that this machine would hold."""
    limits = [costs.machine.cores / (pool.cpus or 1)]
    limits += [costs.machine.gpus / (pool.gpus or 1)] if gpu else []
    memory = (pool.memory_gb or 0) * 1e9 or ACTOR_MEMORY + stage.extra_memory
    limits.append(pool.actors or _RAY_SHARE * total_memory() / memory)
    return max(int(min(limits)), 1)
