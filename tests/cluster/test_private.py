"""Runs that start a private Ray."""

import os
import signal
from functools import partial

from tests.cluster.servers import alive, descendants, process_tree, until
from tests.cluster.test_faults import checkpoints
from tests.orchestrator.studies import command, fill_cache, mlflow_runs

ENDLESS = "train.steps=999999", "train.checkpoint_every=20"
RATE = "train.pretrained.learning_rate"
AGENT_PORT = 52365  # Ray's default, which only one can have
ON_ONE_NODE = """
from orchestrator.ray.cluster import connected

def work():
    import os, psutil
    from torch import distributed

    assert os.environ["RANK"] == os.environ["LOCAL_RANK"] == str(distributed.get_rank())
    assert os.environ["LOCAL_WORLD_SIZE"] == "2"
    ports = {link.laddr.port for link in psutil.Process().net_connections()}
    assert ports and int(os.environ["MASTER_PORT"]) not in ports

with connected():
    from orchestrator.ray.allocation import Allocation
    from orchestrator.ray.train_workers import on_workers

    on_workers(work, Allocation(2, 0.5), "set-up", retries=0)
"""


def test_workers_on_one_node_get_rays_own_set_up_and_open_no_rendezvous_port(machine):
    driver = machine.start("python", "-c", ON_ONE_NODE)
    assert driver.wait(300) == 0, driver.output()


def test_ctrl_c_leaves_no_process_and_no_open_run(machine, experiment, tmp_path):
    file = experiment(model__kind="seq2seq")
    fill_cache(file, until="encode")
    driver = machine.run(file, *ENDLESS, address="local")
    driver.until(lambda: checkpoints(tmp_path / "runs"), "a checkpoint")
    driver.until(lambda: len(mlflow_runs(tmp_path / "runs")[1]) == 2, "its runs", pause=1)
    processes = process_tree(driver)
    driver.send_signal(signal.SIGINT)
    assert driver.wait(120) == 130 and "Traceback" not in driver.output()
    until(lambda: not alive(processes), "Ray to end", seconds=30)
    assert len(processes) > 5
    assert [run.info.status for run in mlflow_runs(tmp_path / "runs")[1]] == ["KILLED"] * 2


def test_two_runs_start_under_load_and_one_tunes_while_the_other_is_killed(
    machine, experiment, tmp_path
):
    file, runs = experiment(model__kind="seq2seq"), tmp_path / "runs"
    fill_cache(file, until="encode")
    doomed = machine.run(file, *ENDLESS, address="local")
    tuning = machine.run(file, "name=tuned", f"sweep.tune.space.{RATE}=[0, 0.01]", address="local")
    # The load lasts from when the first Ray begins to start until both have a worker.
    doomed.until(
        lambda: descendants(doomed, "gcs_server") or descendants(tuning, "gcs_server"),
        "Ray",
        pause=0.2,
    )
    load = [machine.start("python", "-c", "while True: pass") for _ in os.sched_getaffinity(0)]
    for driver in doomed, tuning:
        driver.until(partial(descendants, driver, "ray::IDLE"), "a worker", pause=0.5)
    for process in load:
        process.end()

    doomed.until(lambda: checkpoints(runs), "a checkpoint")
    assert command("status", runs / "tiny")["running"]
    doomed_processes, tuning_processes = process_tree(doomed), process_tree(tuning)
    assert len(doomed_processes) > 5
    agents = descendants(doomed, "Agent")
    ports = {link.laddr.port for agent in agents for link in agent.net_connections()}
    assert ports and AGENT_PORT not in ports
    doomed.kill()
    doomed.wait()
    until(lambda: not alive(doomed_processes), "the killed run's processes to end", seconds=30)
    assert command("status", runs / "tiny")["state"] == "dead"

    assert tuning.results()["best"] == {"seq2seq": {RATE: 0.01}}
    until(lambda: not alive(tuning_processes), "the finished run's processes to end", seconds=30)
    logs = [log.read_text() for log in runs.glob("*/run.log")]
    assert len(logs) == 2
    assert "Traceback" not in "".join([doomed.output(), tuning.output(), *logs])
