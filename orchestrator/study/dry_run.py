"""Run users' components on a few examples, so that their errors show before any real work."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from graphs import SemanticGraph
from graphs.given import read_graph, splits_words
from nets.data.examples import Encoded
from nets.settings import DecodeSettings
from orchestrator.components.backbones import check_on_hub
from orchestrator.components.builders.model_graphs import aligned
from orchestrator.components.user_code import INSTANCES, as_input_error
from orchestrator.data.example import Example
from orchestrator.stages.encode import Encode
from orchestrator.stages.read import Read, stored_examples
from orchestrator.stages.read_columns import ReadColumn, ReadGraphs
from orchestrator.stages.score import Score
from orchestrator.stages.train import Train
from orchestrator.stages.truncation import tokenizer_of
from orchestrator.store.cache_store import Store
from orchestrator.study.attribute_checks import check_attributes
from orchestrator.study.plan import Plan
from orchestrator.study.prompt_checks import check_input_length

EXAMPLES, GIVEN_GRAPHS, MODEL_TOKENS = 3, 100, 48
_CHARACTERS_PER_TOKEN = 4
_SAMPLE = Example("sample", ["The council sold the mill. It had stood empty."], ["Mill is sold"])

Built = list[tuple[Example, SemanticGraph]]


def try_components(plan: Plan) -> list[str]:
    """Raise an InputError for the first fault in the work that is left, or return warnings."""
    store, stages, warnings = plan.store, plan.stages(), []
    builders = {
        repr(s.graph.builder.identity()): s
        for s in stages
        if isinstance(s, Encode)
        and s.graph
        and s.graph.builder.code
        and s.read.needs_references
        and not s.done(store)
    }
    linearizers = {
        s.linearizer.code.digest: s
        for s in stages
        if isinstance(s, Encode) and s.linearizer and s.linearizer.code and not s.done(store)
    }
    models = {
        repr((s.network.code.digest, s.model)): s
        for s in stages
        if isinstance(s, Train) and s.network.code and not s.done(store)
    }
    scores = [
        s
        for s in stages
        if isinstance(s, Score) and any(metric.code for metric in s.metrics) and not s.done(store)
    ]
    try:
        with as_input_error():
            for stage in stages:
                if isinstance(stage, ReadGraphs) and stage.read.corpus.size is not None:
                    graphs = [] if stage.done(store) else islice(stage.from_corpus(), GIVEN_GRAPHS)
                    warnings += _span_warnings(f"the column {stage.column}", list(graphs))
                if (
                    isinstance(stage, ReadColumn)
                    and stage.read.corpus.size
                    and not stage.done(store)
                ):
                    list(stage.from_corpus())
            for trial in plan.all_trials:
                check_input_length(trial.configured, trial.train.data)
            for encode in builders.values():
                warnings += _try_builder(encode, store)
            warnings += check_attributes(plan)
            for encode in linearizers.values():
                _try_linearizer(encode)
            for train in models.values():
                warnings += _try_model(train, store)
            for score in scores[:1]:
                _try_metrics(score, _examples(plan.trials[0].train.data.read, store))
    finally:
        INSTANCES.clear()  # the driver has no further use for their models
    return list(dict.fromkeys(warnings))


def check_backbones(plan: Plan) -> Iterator[str]:
    """Check the type of each backbone that is not downloaded yet, or warn that it is unchecked."""
    unknown = {}
    for trial in plan.trials:
        encoder = trial.train.definitions and trial.train.definitions.encoder
        for key, backbone in (
            ("backbone", trial.train.data.truncation.backbone),
            ("definition_encoder", encoder),
        ):
            if backbone and not backbone.version:
                unknown[backbone.name] = trial.configured.error_context(f"model.{key}")
    for name, error_context in unknown.items():
        with error_context:
            if not check_on_hub(name):
                yield f"{name} is not downloaded and the hub did not give it, so it is unchecked."


def _examples(read: Read, store: Store) -> list[Example]:
    """Take a split's first examples, or a made-up one if the split would need a download."""
    if read.done(store):
        return list(islice(stored_examples(store, read.folder), EXAMPLES))
    if read.corpus.size is None:
        return [_SAMPLE]
    return list(islice(read.corpus.examples(references=read.needs_references), EXAMPLES))


def _try_builder(stage: Encode, store: Store) -> list[str]:
    assert stage.graph and stage.graph.builder.code
    builder, built, characters = (
        stage.graph.builder,
        [],
        _CHARACTERS_PER_TOKEN * stage.truncation.length,
    )
    for example in _examples(stage.read, store):
        cuts = [
            min(len(text), max(characters // len(example.documents), 1))
            for text in example.documents
        ]
        graph = builder.graph_of(builder.parse(example.documents, cuts), example.id)
        assert isinstance(graph, SemanticGraph)
        truncated = [
            text[:truncation] for text, truncation in zip(example.documents, cuts, strict=True)
        ]
        built.append((replace(example, documents=truncated), graph))
    return _span_warnings(stage.graph.builder.code.name, built)


def _try_linearizer(stage: Encode) -> None:
    assert stage.linearizer
    nodes = [{"spans": [[0, 0, 11]]}, {"spans": [[0, 12, 16]]}]
    graph = {"nodes": nodes, "edges": [{"from": 1, "to": 0, "type": "nsubj"}]}
    stage.linearizer.written(read_graph(graph, _SAMPLE.documents))


def _span_warnings(name: str, built: Built) -> list[str]:
    """Warn if graphs cover no words, or if over a quarter of their spans split a word."""
    split = [
        splits_words(phrase, example.documents[phrase.document])
        for example, graph in built
        for node in graph.nodes
        for phrase in node.phrases
    ]
    if built and not split:
        return [f"The graphs of {name} cover no words in the first {len(built)} examples."]
    text = (
        f"In the graphs of {name}, {sum(split):,} of the first {len(split):,} spans start or end "
        "within a word. A span counts characters from 0, and leaves out its end."
    )
    return [text] if 4 * sum(split) > len(split) else []


def _try_model(stage: Train, store: Store) -> list[str]:
    """Take a training step and decode, on the real backbone and a chain of each source's words."""
    from nets.generation.search import generate

    code, truncation = stage.network.code, replace(stage.data.truncation, length=MODEL_TOKENS)
    assert code
    if not truncation.backbone.version:
        return [
            f"{code.name} is not tried yet, because {truncation.backbone.name} is not downloaded."
        ]
    examples, batch = _examples(stage.data.read, store), []
    for example in examples:
        source = truncation.source(example)
        spans = [
            [d, *span] for d, offsets in enumerate(source.offsets) for span in offsets.tolist()
        ]
        edges = [[n - 1, n] for n in range(1, len(spans))]
        chain = read_graph(
            {"nodes": [{"spans": [s]} for s in spans], "edges": edges}, example.documents
        )
        target = tokenizer_of(truncation.backbone).target(example.summaries[0])[:MODEL_TOKENS]
        batch.append(
            Encoded(source.ids, target, aligned(chain, source) if stage.data.graph else None)
        )
    with code.guard(f"on the examples {', '.join(repr(example.id) for example in examples)}"):
        model = stage.untrained_model()
        loss = model.train().loss(model.collate(batch), 0.0)
        loss.backward()
        if not loss.isfinite():
            raise code.fault(
                f"gives a loss of {loss.item()} on example {examples[0].id!r} and the next"
            )
        generate(model.eval(), batch, DecodeSettings(beam_size=2, max_length=2))
    return []


def _try_metrics(stage: Score, examples: list[Example]) -> None:
    summaries = [" ".join(example.documents[0].split()[:20]) for example in examples]
    for metric in stage.metrics:
        if metric.code:
            metric.score(summaries, examples, stage.protocol)
