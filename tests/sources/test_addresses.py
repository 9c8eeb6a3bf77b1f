import subprocess
import sys
from pathlib import Path

import pytest

from support import ON_LOOPBACK, environment

CHECKS = sorted(Path(__file__).with_name("on_loopback").glob("check_*.py"))


@pytest.mark.timeout(300)
@pytest.mark.parametrize("checks", CHECKS, ids=lambda path: path.stem)
def test_against_real_servers(checks, tmp_path):
    command = [*ON_LOOPBACK, sys.executable, "-m", "pytest", "-q", "--basetemp", tmp_path / "inner", checks]
    settings = environment(AWS_EC2_METADATA_DISABLED="true")
    done = subprocess.run(command, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr[-2000:]
