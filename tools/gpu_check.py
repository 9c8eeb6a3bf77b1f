"""Checks a wheel on this machine's GPU within eight minutes, with this Python and no network, and writes one report.

It runs each GPU test that the installed packages allow, then some under compute-sanitizer, then the benchmarks. Nothing
is installed: the wheel is unpacked into a temporary folder. It exits with 1 if anything failed or did not end in its
time, and with 2 if no test could run.
"""

import argparse
import contextlib
import dataclasses
import importlib.metadata
import importlib.util
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
STAGES = ("Tests", "compute-sanitizer", "Benchmarks")
#: Each runs in a process of its own, since a faulty kernel spoils its process for all that follows.
TEST_FILES = ("tests/cuda/test_reductions.py", "tests/cuda/test_pipeline.py", "tests/audio/test_jasper.py")
#: Small tests that between them launch every kernel. The sanitizer slows a kernel a hundredfold.
SANITIZED = "each_dtype or silent or cpus_bits or front_ends"
#: The shares of the time by which the tests and the sanitizer must have ended. What they leave goes to the next stage.
TESTS_END, SANITIZER_END = 0.5, 0.8
PACKAGES = re.compile(r"numpy|torch|cupy.*|numba.*|nvidia-dali.*|ml.dtypes|pytest|hypothesis|pillow|pyarrow", re.I)
NAME_OF_THE_GPU = "from stoker import _cuda; print(_cuda.cupy().cuda.runtime.getDeviceProperties(0)['name'].decode())"
#: Without these the tests leave out some of their cases.
OPTIONAL = {"numba_cuda": "the backend numba-cuda", "ml_dtypes": "bfloat16"}
ON_THE_SHIM = "import runpy, shim, sys; sys.modules['cupy'] = shim; del sys.argv[0]; "


class Outcome(NamedTuple):
    stage: str
    name: str
    #: "passed", "failed", "skipped" or "unfinished".
    kind: str
    detail: str = ""


class Ended(NamedTuple):
    #: None if its time ran out.
    status: int | None
    output: str


@dataclasses.dataclass
class Check:
    folder: Path
    on_shim: bool
    only: str
    seconds: float
    start: float = dataclasses.field(default_factory=time.monotonic)
    outcomes: list[Outcome] = dataclasses.field(default_factory=list)

    def run(self, command: list[str], share: float) -> Ended:
        """Ends it and its children once that share of the whole time has passed."""
        paths = [self.folder / "wheel", ROOT / "tools", ROOT / "benches", ROOT / "tests" / "helpers"]
        variables = {"PYTHONPATH": os.pathsep.join(map(str, paths)), "PYTHONUNBUFFERED": "1"}
        with open(self.folder / "output", "w+", errors="replace") as output:
            process = subprocess.Popen(
                command,
                cwd=ROOT,
                env=os.environ | variables | {"GPU_CHECK_RESULTS": str(self.folder / "results")},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            try:
                status = process.wait(max(self.start + share * self.seconds - time.monotonic(), 0))
            except subprocess.TimeoutExpired:
                status = None
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
                process.wait()
            output.seek(0)
            return Ended(status, output.read())

    def add(self, *outcome: str) -> None:
        self.outcomes.append(Outcome(*outcome))

    def pytest(self, stage: str, file: str, chosen: str, share: float, wrapper: list[str]) -> None:
        print(f"{stage}: {file}", flush=True)
        (results := self.folder / "results").write_text("")
        keywords = " and ".join(f"({each})" for each in (chosen, self.only) if each)
        options = ["-q", "--tb=short", "-p", "gpu_check_results", "-p", "no:cacheprovider", "-k", keywords]
        options += ["-m", "shim" if self.on_shim else "gpu", f"--basetemp={self.folder / 'tests'}"]
        status, output = self.run([*wrapper, sys.executable, "-m", "pytest", *options, file], share)
        found = {name: rest for name, *rest in map(json.loads, results.read_text().splitlines())}
        for name, (kind, detail) in found.items():
            self.add(stage, name, kind, detail)
        is_explained = any(kind in ("failed", "skipped") for kind, _ in found.values())
        if status is None:
            self.add(stage, file, "unfinished", "its time ran out")
        # pytest ends with 5 if it chose no test, and with 1 or 2 for a test or an import that is noted above.
        elif status not in (0, 5) and not (status in (1, 2) and is_explained):
            self.add(stage, file, "failed", f"It ended with the status {status}.\n{output[-6000:]}")

    def tests(self) -> None:
        for package, cases in OPTIONAL.items():
            if importlib.util.find_spec(package) is None:
                self.add("Tests", cases, "skipped", f"it needs {package}")
        for place, file in enumerate(TEST_FILES):
            # A file that hangs leaves some time to those after it.
            self.pytest("Tests", file, "", TESTS_END * (0.6, 0.9, 1)[place], [])

    def sanitizer(self) -> None:
        search = os.pathsep.join(
            [os.getenv("PATH", ""), os.path.join(os.getenv("CUDA_HOME", "/usr/local/cuda"), "bin")]
        )
        if (program := shutil.which("compute-sanitizer", path=search)) is None:
            return self.add("compute-sanitizer", "all", "skipped", "it is neither on the PATH nor in CUDA_HOME")
        wrapper = [program, "--error-exitcode", "99", "--report-api-errors", "no"]
        for file, share in zip(TEST_FILES, ((TESTS_END + SANITIZER_END) / 2, SANITIZER_END), strict=False):
            self.pytest("compute-sanitizer", file, SANITIZED, share, wrapper)

    def benchmarks(self) -> list[str]:
        """What each printed."""
        printed = []
        for script, *arguments in (["benches/on_a_gpu.py"], ["benches/reductions.py", "--gpu"]):
            if self.on_shim and arguments:
                self.add("Benchmarks", script, "skipped", "it times CuPy's own sums, which the shim lacks")
                continue
            print(f"Benchmarks: {script}", flush=True)
            launch = ["-c", ON_THE_SHIM + "runpy.run_path(sys.argv[0], run_name='__main__')"] * self.on_shim
            status, output = self.run([sys.executable, *launch, script, *arguments, *["--tiny"] * self.on_shim], 1)
            kind = "passed" if status == 0 else "unfinished" if status is None else "failed"
            self.add("Benchmarks", script, kind, output[-6000:] if status != 0 else "")
            printed += [output] * (status == 0)
        return printed

    def device(self) -> Ended:
        """Its name, or the reason that there is none."""
        if self.on_shim:
            return Ended(0, "none; the kernels ran on the CPU, under the shim")
        return self.run([sys.executable, "-c", NAME_OF_THE_GPU], TESTS_END / 4)


def report(check: Check, wheel: Path, device: str, benchmarks: list[str]) -> str:
    installed = sorted(
        {
            f"{each.name} {each.version}"
            for each in importlib.metadata.distributions()
            if PACKAGES.fullmatch(each.name or "")
        }
    )
    lines = [
        f"# GPU check of {wheel.name}\n",
        f"- GPU: {device}",
        f"- Python {sys.version.split()[0]}, with {', '.join(installed)}",
        f"- It took {time.monotonic() - check.start:.0f} s.\n",
        "| Stage | Passed | Failed | Unfinished | Skipped |\n|---|---|---|---|---|",
    ]
    for stage in STAGES:
        counts = Counter(outcome.kind for outcome in check.outcomes if outcome.stage == stage)
        lines.append(
            f"| {stage} | {' | '.join(str(counts[kind]) for kind in ('passed', 'failed', 'unfinished', 'skipped'))} |"
        )
    for kind in ("failed", "unfinished", "skipped"):
        chosen = [outcome for outcome in check.outcomes if outcome.kind == kind]
        lines += [f"\n## {kind.capitalize()}\n"] * bool(chosen)
        for stage, name, _, detail in chosen:
            # Indented, so that nothing in a traceback is taken for Markdown.
            block = "\n\n" + "".join(f"      {line}\n" for line in detail.splitlines())
            lines.append(f"- {stage}, `{name}`:{block if len(detail.splitlines()) > 1 else ' ' + detail}")
    if benchmarks:
        lines += ["\n## Benchmarks\n", *["These ran under the shim, so no figure is a GPU's.\n"] * check.on_shim]
    return "\n".join(lines + benchmarks) + "\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("wheel", type=Path)
    parser.add_argument("--report", type=Path, default=Path("gpu-report.md"), help="where to write (%(default)s)")
    parser.add_argument("--seconds", type=float, default=465, help="for everything (%(default)s)")
    parser.add_argument("--only", default="", help="the tests that match this, as for pytest -k")
    parser.add_argument(
        "--shim", action="store_true", help="runs the kernels on the CPU, to try this tool without a GPU"
    )
    options = parser.parse_args()
    if not zipfile.is_zipfile(options.wheel):
        parser.error(f"{options.wheel} is not a wheel")
    # A report that cannot be written should not cost the minutes on the GPU.
    options.report.write_text("The check did not end.\n")
    with tempfile.TemporaryDirectory() as folder:
        check, printed = Check(Path(folder), options.shim, options.only, options.seconds), []
        with zipfile.ZipFile(options.wheel) as wheel:
            wheel.extractall(check.folder / "wheel")
        status, output = check.device()
        device = (output.strip().splitlines() or ["it did not answer"])[-1]
        if status != 0:
            for stage in STAGES:
                check.add(stage, "all", "skipped", device)
            print("No GPU can be used here. --shim tries this tool without one.")
        elif missing := [name for name in ("pytest", "hypothesis") if importlib.util.find_spec(name) is None]:
            for stage in STAGES[:2]:
                check.add(stage, "all", "skipped", f"they need {' and '.join(missing)}")
        else:
            check.tests()
            check.sanitizer()
        if status == 0:
            printed = check.benchmarks()
        options.report.write_text(text := report(check, options.wheel, device if status == 0 else "none", printed))
    print(text)
    if any(outcome.kind in ("failed", "unfinished") for outcome in check.outcomes):
        return 1
    return 0 if any(outcome[::2] == ("Tests", "passed") for outcome in check.outcomes) else 2


if __name__ == "__main__":
    sys.exit(main())
