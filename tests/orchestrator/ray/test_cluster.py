import json

from orchestrator.ray.cluster import runtime_env

NICENESS = "RAY_worker_niceness"


def test_workers_keep_the_drivers_priority_unless_a_user_or_a_job_sets_theirs(monkeypatch):
    monkeypatch.delenv(NICENESS, raising=False)
    assert runtime_env({})["env_vars"][NICENESS] == "0"
    monkeypatch.setenv(NICENESS, "10")
    assert runtime_env({})["env_vars"][NICENESS] == "10"
    job = {"runtime_env": {"env_vars": {NICENESS: "0"}}}
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", json.dumps(job))
    assert NICENESS not in runtime_env({})["env_vars"]
