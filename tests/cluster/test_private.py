"""Runs that start a Ray of their own."""

import os
import signal

from tests.cluster.servers import alive, family, until
from tests.cluster.test_faults import checkpoints
from tests.orchestrator.studies import command, mlflow_runs

ENDLESS = "train.steps=999999"
RATE = "train.pretrained.learning_rate"
AGENT_PORT = 52365  # Ray's default, which only one can have


def test_ctrl_c_leaves_no_process_and_no_open_run(running, experiment, tmp_path):
    driver = running.run(experiment(model__kind="seq2seq"), ENDLESS, address="local")
    driver.until(lambda: checkpoints(tmp_path / "runs"), "a checkpoint")
    driver.until(lambda: len(mlflow_runs(tmp_path / "runs")[1]) == 2, "its runs", pause=1)
    processes = family(driver)
    driver.send_signal(signal.SIGINT)
    assert driver.wait(120) == 130 and "Traceback" not in driver.said()
    until(lambda: not alive(processes), "Ray to end", seconds=30)
    assert len(processes) > 5
    assert [run.info.status for run in mlflow_runs(tmp_path / "runs")[1]] == ["KILLED"] * 2


def test_two_runs_start_under_load_and_one_tunes_while_the_other_is_killed(
    running, experiment, tmp_path
):
    file, runs = experiment(model__kind="seq2seq"), tmp_path / "runs"
    load = [running.start("python", "-c", "while True: pass") for _ in os.sched_getaffinity(0)]
    doomed = running.run(file, ENDLESS, address="local")
    tuning = running.run(file, "name=tuned", f"sweep.tune.space.{RATE}=[0, 0.01]", address="local")
    for driver in doomed, tuning:
        driver.until(lambda own=driver: "read" in own.said(), "its start")
    doomed.until(lambda: list(runs.glob("cache/examples/**/manifest.json")), "the examples")
    for process in load:
        process.end()

    doomed.until(lambda: checkpoints(runs), "a checkpoint")
    assert command("status", runs / "tiny")["running"]
    own, others = family(doomed), family(tuning)
    assert len(own) > 5
    lasting = [process for process in own if "Agent" in " ".join(process.cmdline())]
    ports = {link.laddr.port for process in lasting for link in process.net_connections()}
    assert ports and AGENT_PORT not in ports
    doomed.kill()
    doomed.wait()
    until(lambda: not alive(own), "the killed run's processes to end", seconds=30)
    assert command("status", runs / "tiny")["state"] == "dead"

    assert tuning.results()["best"] == {"seq2seq": {RATE: 0.01}}
    until(lambda: not alive(others), "the finished run's processes to end", seconds=30)
    logs = [log.read_text() for log in runs.glob("*/run.log")]
    assert len(logs) == 2 and "Traceback" not in "".join([doomed.said(), tuning.said(), *logs])
