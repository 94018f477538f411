"""Stop `pip install .` on an unsupported platform. All metadata is in pyproject.toml."""

import runpy

from setuptools import setup

runpy.run_path("orchestrator/platforms.py", run_name="__main__")
setup()
