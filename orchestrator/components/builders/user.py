"""A user's function, or class, from documents to a graph."""

import inspect
from functools import partial
from typing import Any

from graphs import SemanticGraph
from graphs.given import GraphError, cut_graph, read_graph
from orchestrator.components.builders.given import VERSION
from orchestrator.components.builders.protocol import GraphBuilder, GraphSource
from orchestrator.components.parsers.spec import parser_spec
from orchestrator.components.user_code import OptionFiles, UserCode
from orchestrator.config.schema import GraphSettings


class UserBuilder(GraphBuilder):
    code: UserCode
    option_files: OptionFiles

    def __init__(self, code: UserCode, settings: GraphSettings) -> None:
        self.code, target = code, code.load()
        self.is_class, self.neural = inspect.isclass(target), bool(getattr(target, "neural", False))
        self.options = code.options(settings.options, skip=0 if self.is_class else 1)
        self.option_files = code.option_files(self.options)
        self.keys = " ".join(f"options.{name}" for name in self.options)
        if getattr(target, "needs_parse", True):
            self.keys += " parser parser_model coref"
            chains = settings.coref == "parser"
            self.parser = parser_spec(settings.parser, settings.parser_model, chains)

    def identity(self) -> Any:
        digests = self.option_files.digests
        return self.code.digest, self.options, VERSION, *[digests] * bool(digests)

    def build(self, source: GraphSource) -> SemanticGraph:
        code, documents, example = self.code, source.documents, f"example {source.id!r}"
        build = (
            code.instance(self.options, self.option_files.digests)
            if self.is_class
            else partial(code.load(), **self.options)
        )
        with code.guard(f"on {example}"):
            built = build([*documents])
            try:
                graph = read_graph(built, [document.text for document in documents])
                return cut_graph(graph, [document.cut for document in documents])
            except GraphError as error:
                raise code.fault(f"returned a wrong graph for {example}: {error}") from None
