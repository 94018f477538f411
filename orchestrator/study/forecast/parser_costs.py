"""The time, memory and disk that parsing will take, for each parser's pool of actors."""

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
    """Yield each parser's cost, and what that rests on if it is not the default parser."""
    stages = plan.stages()
    for left in _tokens_left([s for s in stages if isinstance(s, Annotate)], costs):
        largest, tokens = max(left, key=left.__getitem__), sum(left.values())
        pool = stage_request(largest, plan.experiment.resources, stages)
        gpu = pool.gpus != 0 and costs.machine.gpus > 0 and largest.parser.name != "corenlp"
        speed = parser_speed(largest, plan.store, tokens, gpu=gpu, may_time=may_time)
        shards = {stage: costs.sizes(stage.read).shards for stage in left}
        actors = min(_actors(largest, pool, costs, gpu=gpu), sum(shards.values()))
        each = max(tokens / actors, *(left[stage] / shards[stage] for stage in left))
        if gpu:
            each = max(each, tokens / costs.machine.gpus)
        elif largest.neural:  # its threads take the cores that no actor has
            each /= pool.cpus or max(costs.machine.cores // actors, 1)
        seconds = speed.start_seconds + each / speed.tokens_per_second
        yield (
            Cost(seconds, actors * (_ACTOR_BYTES + speed.memory), tokens * PARSE_BYTES),
            speed.basis,
        )


def _tokens_left(stages: list[Annotate], costs: Costs) -> list[dict[Annotate, float]]:
    """For each parser, count what is left of each split's longest cut. Cuts share their blocks."""
    families = defaultdict[str, list[Annotate]](list)
    for stage in stages:
        families[stage.family].append(stage)
    parsers = defaultdict[str, dict[Annotate, float]](dict)
    for cuts in families.values():
        if left := [stage for stage in cuts if not stage.done(costs.store)]:
            longest = max(left, key=lambda stage: stage.cut.length)
            stored = max((costs.parsed_tokens(s) for s in cuts if s not in left), default=0)
            parsers[longest.parser.key][longest] = max(costs.parsed_tokens(longest) - stored, 0)
    return list(parsers.values())


def _actors(stage: Annotate, pool: Pool, costs: Costs, *, gpu: bool) -> int:
    """Count the actors that this machine would hold."""
    limits = [costs.machine.cores / (pool.cpus or 1)]
    limits += [costs.machine.gpus / (pool.gpus or 1)] if gpu else []
    memory = (pool.memory_gb or 0) * 1e9 or ACTOR_MEMORY + stage.extra_memory
    limits.append(pool.actors or _RAY_SHARE * total_memory() / memory)
    return max(int(min(limits)), 1)
