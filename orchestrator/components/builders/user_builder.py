"""The builder that wraps a user's function or class from documents to a graph."""

import inspect
from functools import partial
from typing import Any

from graphs import SemanticGraph
from graphs.attributes import ATTRIBUTES
from graphs.given import GraphError, read_graph
from graphs.truncation import truncate_graph
from orchestrator.components.builders.given_graph import USUAL_ATTRIBUTES, VERSION
from orchestrator.components.builders.graph_builder import GraphBuilder, GraphSource
from orchestrator.components.parsers.spec import parser_spec
from orchestrator.components.user_code import OptionFiles, UserCode
from orchestrator.config.schema import GraphSettings


class UserBuilder(GraphBuilder):
    is_users = needs_torch = True
    attributes, default_attributes = ATTRIBUTES, USUAL_ATTRIBUTES
    code: UserCode
    option_files: OptionFiles

    def __init__(self, code: UserCode, settings: GraphSettings) -> None:
        target = code.load()
        self.code = code
        self.is_class = inspect.isclass(target)
        self.neural = bool(getattr(target, "neural", False))
        # A function's first parameter is the documents, and a constructor takes only options.
        self.options = code.options(settings.options, skip=0 if self.is_class else 1)
        self.option_files = code.option_files(self.options)
        self.keys = tuple(f"options.{name}" for name in self.options)
        if getattr(target, "needs_parse", True):
            self.keys += ("parser", "parser_model", "coref")
            coreference = settings.coref == "parser"
            self.parser = parser_spec(settings.parser, settings.parser_model, coreference)

    def identity(self) -> Any:
        identity = self.code.digest, self.options, VERSION
        digests = self.option_files.digests
        return (*identity, digests) if digests else identity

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
                return truncate_graph(graph, [document.cut for document in documents])
            except GraphError as error:
                raise code.fault(f"returned a wrong graph for {example}: {error}") from None
