"""The driver of the check on a GPU, with the shim in the GPU's place."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import stoker
from support import TESTS, environment


@pytest.fixture
def check(tmp_path):
    """Runs it on a wheel of the installed package, with `extra` files."""

    def run(*options, extra=(), **variables):
        package = Path(stoker.__file__).parent
        with zipfile.ZipFile(wheel := tmp_path / "stoker.whl", "w") as files:
            for folder, _, names in os.walk(package, followlinks=True):
                for name in names:
                    files.write(Path(folder, name), Path(folder, name).relative_to(package.parent))
            for name, text in dict(extra).items():
                files.writestr(name, text)
        command = [sys.executable, TESTS.parent / "tools" / "gpu_check.py", wheel, *options]
        done = subprocess.run(command, cwd=tmp_path, env=environment(**variables), capture_output=True, text=True)
        assert not done.stderr
        return done.returncode, (tmp_path / "gpu-report.md").read_text()

    return run


def test_the_report_has_what_ran_what_failed_and_what_was_skipped(check, tmp_path):
    (sanitizer := tmp_path / "compute-sanitizer").write_text("#!/bin/sh\necho Invalid __global__ write\nexit 99\n")
    sanitizer.chmod(0o755)
    # An empty package of this name hides DALI.
    options = {"extra": {"nvidia/__init__.py": ""}, "PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    status, report = check("--shim", "--only", "silent", **options)
    assert status == 1
    assert "| Tests | 1 | 0 | 0 | 1 |\n| compute-sanitizer | 0 | 2 | 0 | 0 |\n| Benchmarks | 1 | 0 | 0 | 1 |" in report
    assert "Invalid __global__ write" in report.partition("## Failed")[2]
    assert "`tests/audio/test_jasper.py`: it needs nvidia.dali" in report.partition("## Skipped")[2]
    assert "| Images a second, 8 x 8 float32 |" in report


def test_what_hangs_is_ended_and_listed(check):
    hanging = "import sys, time\nif len(sys.orig_argv) > 3:\n    time.sleep(99)\n"
    status, report = check("--shim", "--seconds", "6", extra={"sitecustomize.py": hanging})
    assert status == 1
    assert "`tests/cuda/test_pipeline.py`: its time ran out" in report.partition("## Unfinished")[2]
    assert "| Benchmarks | 0 | 0 | 1 | 1 |" in report


def test_without_a_gpu_the_report_says_why(check):
    status, report = check(CUDA_VISIBLE_DEVICES="")
    assert status == 2
    assert "finds no GPU" in report.partition("## Skipped")[2]
