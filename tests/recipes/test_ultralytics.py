"""Runs `beside_ultralytics.py` where there is no network but loopback."""

import subprocess
import sys
from pathlib import Path

import pytest

from support import ON_LOOPBACK, environment


@pytest.mark.timeout(300)
@pytest.mark.parametrize("part", ["TestBatches", "TestTrainer"])
def test_beside_ultralytics(part, tmp_path):
    tests = f"{Path(__file__).with_name('beside_ultralytics.py')}::{part}"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        f"--basetemp={tmp_path / 'inner'}",
        tests,
    ]
    done = subprocess.run([*ON_LOOPBACK, *command], env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
