"""Names that users' programs rely on. These lists only grow. `formats/` guards the YAML keys."""

import pytest
from typer.main import get_command

import graphs
import nets
import orchestrator
from orchestrator.cli.app import app

FLAGS = {
    "inspect": {"--json"},
    "init": {"--output", "-o", "--force", "--full", "--json"},
    "graph": {
        "--kind",
        "--parser",
        "--parser-model",
        "--coref",
        "--merge-phrases",
        "--no-merge-phrases",
        "--builder",
        "--option",
        "--frame-model",
        "--example",
        "--variant",
        "--split",
        "--trust-code",
        "--html",
        "--json",
    },
    "plan": {"--trust-code", "--json"},
    "doctor": {"--trust-code", "--json"},
    "run": {"--until", "--trust-code", "--json"},
    "compare": {"--reference", "--metric", "--html", "--json"},
    "export": {"--split", "--graphs", "--variant", "--trust-code"},
    "status": {"--json"},
    "report": {"--json"},
    "ui": {"--port"},
    "summarize": {"--cluster", "--explain", "--trust-code", "--json"},
    "score": {"--protocol", "--metric", "--faithfulness-model", "--scores", "--json"},
    "cache": {"--prune", "--json"},
    "fetch": {"--json"},
    "frames train": {
        "--backbone",
        "--layers",
        "--trained-layers",
        "--epochs",
        "--workers",
        "--seed",
        "--storage",
        "--name",
        "--tracking-uri",
        "--json",
    },
    "frames evaluate": {"--split", "--json"},
    "rank export": {
        "--system",
        "--output",
        "-o",
        "--examples",
        "--annotators",
        "--max-length-ratio",
        "--seed",
        "--json",
    },
    "rank score": {"--json"},
}
NAMES = {
    orchestrator: [
        "InputError",
        "StageError",
        "Summarizer",
        "graph_of",
        "load_results",
        "run_experiment",
    ],
    graphs: [
        "Annotation",
        "Document",
        "Parser",
        "ParserError",
        "ParserSettings",
        "SemanticGraph",
        "Word",
        "build_graph",
        "load_parser",
        "parse_documents",
        "words_of",
    ],
    nets: ["Bass", "DgAbs", "Seq2Seq"],
}


@pytest.mark.parametrize("name", FLAGS)
def test_a_command_keeps_its_flags(name):
    command = get_command(app)
    for word in name.split():
        command = command.commands[word]
    flags = {flag for param in command.params for flag in (*param.opts, *param.secondary_opts)}
    assert {flag for flag in flags if flag.startswith("-")} == FLAGS[name]


@pytest.mark.parametrize("package", NAMES, ids=lambda package: package.__name__)
def test_a_package_keeps_its_names(package):
    assert package.__all__ == NAMES[package]
    assert all(callable(getattr(package, name)) for name in package.__all__)
