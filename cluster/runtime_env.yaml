# For `ray job submit --runtime-env cluster/runtime_env.yaml`, run from the checkout's root.
# It ships the code and the experiment files. The packages must be on the nodes: see the Dockerfile.
working_dir: .
excludes: [/.git, /.venv, /data, /docs, /runs, /tests]
env_vars:
  # After `ray job stop`, the time to end the workers and close the MLflow runs.
  RAY_JOB_STOP_WAIT_TIME_S: "60"
