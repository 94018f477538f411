"""The real CoreNLP in a run, and its real server, which listens on every interface there is."""

import json
import os
import socket
import sys
import tempfile
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import psutil
import pytest

from graphs import ParserError, ParserSettings, load_parser
from orchestrator.components.parsers.corenlp_download import fetched_folder, find_java
from tests.cluster.servers import ROOT, LoggedProcess, alive, listening, process_tree, until
from tests.graphs.treebanks import arcs
from tests.orchestrator.studies import plan_of

PORT = 9100
TEXT = "😀 A physicist\n\nAlbert Einstein was a theoretical physicist. He won the prize."


def addresses(process):
    """Where a process takes connections or datagrams."""
    bound = [
        ip_address(connection.laddr.ip)
        for connection in process.net_connections("inet")
        if connection.status == psutil.CONN_LISTEN
        or (connection.type == socket.SOCK_DGRAM and not connection.raddr)
    ]
    return {getattr(address, "ipv4_mapped", None) or address for address in bound}


def test_two_actors_resolve_coreference_with_no_port_no_password_and_no_stray_file(
    experiment, tmp_path
):
    file = experiment(
        corpus={"sizes": (4, 2, 2)},
        graph={"parser": "corenlp", "coref": "parser"},
        resources={"annotate": {"actors": 2}},
        train__steps=1,
    )
    with (tmp_path / "corpus/test.jsonl").open("a") as corpus:
        print(json.dumps({"id": "a", "documents": [TEXT], "summaries": ["He won"]}), file=corpus)
    (cwd := tmp_path / "cwd").mkdir()
    listeners, commands, jvms, jvm_files, most_jvms = {}, {}, set(), set(), 0

    def has_ended():
        nonlocal most_jvms
        for process in process_tree(run):
            with suppress(psutil.NoSuchProcess):
                commands[process] = " ".join(process.cmdline()) or commands.get(process, "")
                listeners.setdefault(process, set()).update(addresses(process))
                if process.name() == "java":
                    jvms.add(process)
                    jvm_files.update(mapped.path for mapped in process.memory_maps())
        most_jvms = max(most_jvms, len(alive(jvms)))
        return run.poll() is not None

    with tempfile.TemporaryDirectory() as scratch:  # Ray's sockets need a short path
        environment = os.environ | {"TMPDIR": scratch, "PYTHONPATH": str(ROOT)}
        environment.pop("CORENLP_HOME", None)
        command = [sys.executable, "-m", "orchestrator", "run", file, "--json"]
        run = LoggedProcess(command, tmp_path / "run.log", environment, cwd)
        try:
            until(has_ended, "the run to end", seconds=600, pause=0.5)
        finally:
            run.end()
        [trial] = run.results()["trials"]
        left = [path for path in [*Path(scratch).rglob("*"), *cwd.rglob("*")] if path.is_file()]

    assert trial["status"] == "done" and len(jvms) == most_jvms == 2
    assert any(listeners.values()) and not any(listeners[jvm] for jvm in jvms)
    exposed = [p for p, bound in listeners.items() if not all(a.is_loopback for a in bound)]
    assert [(commands[process], listeners[process]) for process in exposed] == []
    logs = [run.output(), (tmp_path / "runs/tiny/run.log").read_text()]
    assert not any("password" in text.lower() for text in [*logs, *map(commands.get, jvms)])
    assert left == [] and not any("hsperfdata" in path for path in jvm_files)
    until(lambda: not alive(jvms), "the JVMs to end", seconds=30)

    plan = plan_of(file)
    parses = plan.trials[0].scores["test"].predictions.data.graph.parses
    annotation = parses.blocks(plan.store, 0)[2, 0, 0]
    chains = {}
    for start, end, chain in annotation.spans:
        mention = TEXT[annotation.starts[start] : annotation.ends[end - 1]]
        chains.setdefault(chain, []).append(mention)
    assert ["Albert Einstein", "He"] in chains.values()


def test_a_server_is_sent_the_timeout_and_its_end_is_no_fault_of_a_block(tmp_path, caplog):
    command = [find_java(), "-Xmx1500m", f"-Djava.io.tmpdir={tmp_path}"]
    command += ["-cp", fetched_folder() / "*"]
    command += ["edu.stanford.nlp.pipeline.StanfordCoreNLPServer", "-port", PORT]
    # Its own timeout is too short for any block. "xyxy…" overflows the stack with that pattern.
    command += ["-timeout", 1, "-ssplit.boundaryTokenRegex", r"\.|(x|y)*z"]
    command += ["-username", "ada", "-password", "a/secret", "-uriContext", "/nlp"]
    server = LoggedProcess(command, tmp_path / "server.log", os.environ, tmp_path)
    try:
        server.until(lambda: listening(PORT), "the server")
        with pytest.raises(ParserError, match="401") as refusal:
            load_parser(ParserSettings("corenlp", f"http://ada:wrong@127.0.0.1:{PORT}/nlp"))
        assert "wrong" not in str(refusal.value)
        url = f"http://ada:a%2Fsecret@127.0.0.1:{PORT}/nlp/?key=1"
        parser = load_parser(ParserSettings("corenlp", url))
        failed, annotation = parser.parse(["xy" * 40_000, text := f"{TEXT} It cost 5%20 + tax."])
        assert failed is None and "StackOverflowError" in caplog.text
        assert {"nsubj(won, He)", "nsubj(physicist, Einstein)"} <= arcs(text, annotation)
        assert annotation.sentences[:4] == [0, 0, 0, 1] and annotation.ends[-1] == len(text)
    finally:
        server.end()
    with pytest.raises(ParserError, match="running server"):
        parser.parse(["Ada won."])
