"""A study from start to finish: prepare, tune, plan, execute and publish. Start in `run.py`."""
