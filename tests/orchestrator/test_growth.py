"""The harness of `python -m benchmarks growth`."""

import subprocess

import pytest

from benchmarks.growth.child import run_in_child

WORKLOAD = """
import time
def hold(folder, size):
    held = b"x" * (size * 1_000_000)
    time.sleep(600 if size > 100 else 0)
    return {"held_mb": len(held) / 1e6}
"""


def test_a_child_gives_its_figures_unless_it_fails_or_passes_the_cap(tmp_path, monkeypatch):
    (tmp_path / "workload.py").write_text(WORKLOAD)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=":")
    row = run_in_child("workload:hold", tmp_path, 50, cap_mb=float("inf"))
    assert row["held_mb"] == 50 and row["peak_memory_mb"] > 50 and "over_the_cap" not in row
    assert run_in_child("workload:hold", tmp_path, 300, cap_mb=200)["over_the_cap"]
    with pytest.raises(subprocess.CalledProcessError):
        run_in_child("workload:absent", tmp_path, 1, cap_mb=float("inf"))
