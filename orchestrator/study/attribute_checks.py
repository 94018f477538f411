"""Check what the variants read of their graphs: what they leave out, and whether any two differ."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, combinations, islice, pairwise, zip_longest

from graphs import SemanticGraph
from graphs.attributes import ATTRIBUTES, as_read, held_attributes
from orchestrator.components.user_code import as_input_error
from orchestrator.data.given_graphs import given_graph
from orchestrator.errors import InputError
from orchestrator.evaluation.labels import listing
from orchestrator.evaluation.results.points import system_text
from orchestrator.stages.encode import Encode
from orchestrator.store.fingerprints import fingerprint, memoised
from orchestrator.study.plan import Plan
from orchestrator.study.trials import Trial

SAMPLED = 3  # the graphs of a user's builder that show what it holds; a column's are cheaper
COMPARED = 1000  # the most graphs of a split that two variants are compared on
_CHARACTERS_PER_TOKEN = 10  # more than a model reads, so that no difference is cut off


def unread_attributes(plan: Plan) -> dict[str, list[str]]:
    """List, by variant, the attributes that its graphs hold and its model does not read."""
    unread = defaultdict[str, set[str]](set)
    for trial in _graph_trials(plan):
        unread[trial.cells[0].variant] |= _held(trial, plan) - {*trial.train.attribute_names}
    return {
        variant: sorted(names, key=ATTRIBUTES.index) for variant, names in unread.items() if names
    }


def check_attributes(plan: Plan) -> list[str]:
    """Refuse two variants that are the same computation, and warn of attributes that are lost."""
    _check_shared_trials(plan)
    warnings = [*_alike_cells(plan)]
    for trial in _graph_trials(plan):
        asked, builder = trial.configured.experiment.graph.attributes, trial.system.builder
        assert builder
        is_at_hand = trial.train.data.read.corpus.size is not None
        if trial.train.done(plan.store) or (builder.is_users and not is_at_hand):
            continue
        variant, held = trial.cells[0].variant, _held(trial, plan)
        wanted = held if builder.is_users and asked is None else held & {*trial.system.attributes}
        readable, kind = trial.system.model.spec.attributes, trial.system.model.kind
        if lost := [name for name in ATTRIBUTES if name in wanted and name not in readable]:
            warnings.append(
                f"{variant}: its graphs have {listing(lost)}, which {kind} cannot read."
            )
        if absent := [name for name in asked or () if name not in held]:
            warnings.append(f"{variant}: its first graphs have no {listing(absent)} to read.")
    return warnings


def _graph_trials(plan: Plan) -> list[Trial]:
    """List the first seed's trials that have a graph, without the positive controls."""
    trials = [trial for trial in plan.trials if trial.system.builder and trial.role != "positive"]
    return [trial for trial in trials if trial.train.seed == trials[0].train.seed]


def _held(trial: Trial, plan: Plan) -> set[str]:
    data, builder = trial.train.data, trial.system.builder
    assert builder
    if not builder.is_users:
        return {*builder.attributes}
    if data.done(plan.store):
        return {*data.attribute_counts(plan.store).held}
    graphs = islice(_graphs(data), 100 if builder.reads_column else SAMPLED)

    def sampled() -> list[str]:
        return sorted({name for graph in graphs for name in held_attributes(graph)})

    return {*memoised(fingerprint("held attributes", data.key), sampled)}


def _graphs(data: Encode) -> Iterator[SemanticGraph]:
    """Build a user's graphs in this process, unless their corpus would need a download."""
    assert data.graph
    builder, column = data.graph.builder, data.graph.given.column if data.graph.given else None
    rows = data.read.corpus_rows(graph=column) if data.read.corpus.size is not None else ()
    for row in rows:
        texts, given = row.example.documents, given_graph(row, column) if column else None
        cuts = [min(len(text), _CHARACTERS_PER_TOKEN * data.truncation.length) for text in texts]
        with as_input_error():
            graph = builder.graph_of(builder.parse(texts, cuts), row.example.id, given)
        assert isinstance(graph, SemanticGraph)
        yield graph


def _check_shared_trials(plan: Plan) -> None:
    """Refuse variants that differ in `graph.attributes`, and still come to one trial."""
    asked = {cell.variant: run.experiment.graph.attributes for cell, run in plan.study.runs}
    for trial in plan.trials if len(asked) > 1 else ():
        for one, other in combinations(dict.fromkeys(cell.variant for cell in trial.cells), 2):
            if trial.system.builder and asked[one] != asked[other]:
                raise _same_computation(plan, one, other)


def _alike_cells(plan: Plan) -> Iterator[str]:
    """Compare the graphs of the cells that differ in nothing else, up to a first difference."""
    for one, other in chain.from_iterable(map(pairwise, _suspects(plan))):
        counts = []
        for split in one.data.encodings:
            inputs = zip_longest(_inputs(one, split), _inputs(other, split))
            counts.append(_count_equal(islice(inputs, COMPARED + 1)))
            if not counts[-1]:
                break
        else:
            cells = one.cells[0], other.cells[0]
            if max(counts) <= COMPARED and cells[0].variant != cells[1].variant:
                raise _same_computation(plan, cells[0].variant, cells[1].variant)
            names = listing([system_text(cell.variant, cell.point) for cell in cells])
            sample = f" in the first {COMPARED:,} examples of each split" * (max(counts) > COMPARED)
            yield f"{names} give their models the same graphs{sample}, so they will score alike."


def _suspects(plan: Plan) -> Iterator[list[Trial]]:
    """Group the trials that differ only in their graphs, and whose first graphs are read alike."""
    groups = defaultdict[str, list[Trial]](list)
    for trial in _graph_trials(plan):
        train, decoding = trial.train, trial.configured.experiment.decode
        if not train.network.code:  # which may read whatever it likes
            texts = [replace(encode, graph=None).key for encode in trial.data.encodings.values()]
            texts += [linearizer.identity()] if (linearizer := train.data.linearizer) else []
            groups[fingerprint(train.identity(), texts, decoding)].append(trial)
    for group in groups.values():
        if len(group) > 1 and not all(trial.train.done(plan.store) for trial in group):
            by_first = defaultdict[str, list[Trial]](list)
            for trial in group:
                by_first[repr(next(_inputs(trial, "train"), None))].append(trial)
            yield from by_first.values()


def _count_equal(pairs: Iterator[tuple[object, object]]) -> int:
    """Count the pairs if all are equal, and otherwise stop at once with 0."""
    count = 0
    for one, other in pairs:
        if one != other:
            return 0
        count += 1
    return count


def _inputs(trial: Trial, split: str) -> Iterator[object]:
    """Yield what the trial's model can tell of each graph."""
    reads, data = trial.train.attribute_names, trial.data.encodings[split]
    if data.graph and not data.graph.builder.is_users:  # then its settings say it all
        yield data.graph.builder.identity(), [stage.key for stage in data.inputs()], reads
        return
    fields = {"node_types": "type", "node_labels": "label", "node_features": "features"}
    for built in _graphs(data):
        graph = as_read(built, reads)
        described = [
            [getattr(node, field) or None if name in reads else None for node in graph.nodes]
            for name, field in fields.items()
        ]
        # BASS knows an edge's direction only with its type.
        is_undirected = (
            trial.system.model.kind == "bass" and trial.train.augmentation.edges != "shuffled"
        )
        edges = {
            (*sorted(edge[:2]), *edge[2:]) if is_undirected and not edge.type else tuple(edge)
            for edge in graph.typed_edges()
        }
        yield [node.phrases for node in graph.nodes], described, sorted(edges)


def _same_computation(plan: Plan, one: str, other: str) -> InputError:
    return InputError(
        f"{plan.study.shared.file}: {one} and {other} would be the same computation, since their "
        "graphs differ in nothing that the model reads. Name what should count in "
        "graph.attributes, give edges types to make their direction count, or remove one variant."
    )
