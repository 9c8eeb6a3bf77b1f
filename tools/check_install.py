"""Installs stoker into a clean environment outside the checkout, and tries each part there on NumPy 2 and 1.26."""

import argparse
import os
import subprocess
import tempfile
import venv
from pathlib import Path

TRIAL = """
import pathlib, numpy as np, stoker
import stoker.imgaug.augmenters as iaa
from stoker import _cuda, _native, datasets
from stoker.cli.sample_data import write_sample_data

home = pathlib.Path(stoker.__file__).parent
assert _native.OPTIMISED and "__global__" in _cuda.source("reduce.cu")
assert all((home / name).exists() for name in ("py.typed", "_native.pyi", "imgaug/fonts/LICENSE"))
assert stoker.imgaug.draw_text(iaa.Fliplr(1)(image=np.zeros((30, 30, 3), np.uint8)), 0, 0, "a").any()
assert stoker.audio.LogMel()(np.sin(np.arange(1600.0))).shape == (64, 11)
assert stoker.reduce.mean_product([1, 2], [3, 4]) == 5.5
assert datasets.Dataset.from_dict({"a": np.eye(2)}).with_format("numpy")[1]["a"].tolist() == [0, 1]
assert datasets.Dataset.from_dict({"a": [2, 1]}).sort("a").data["a"].to_numpy().tolist() == [1, 2]
write_sample_data(pathlib.Path(np.__version__), 4)
stoker.pack.write(stoker.detection.scan(np.__version__), pack := f"{np.__version__}.pack")
assert next(iter(stoker.DetectionLoader(stoker.detection.scan(pack), batch_size=4, size=32)))["valid"].all()
for extra, call in {
    "numba": lambda: stoker.reduce.sum([1], backend="numba"),
    "cuda12": lambda: stoker.reduce.sum([1], backend="cupy"),
    "dali-cuda12": lambda: stoker.audio.LogMel(backend="dali"),
    "ray": lambda: stoker.pack.write(stoker.detection.scan(np.__version__), "unused", ray="auto"),
}.items():
    try:
        call()
    except ImportError as error:
        assert f"extra {extra}" in str(error), error
    else:
        raise AssertionError(f"{extra} is not installed, but nothing says so")
print("every part works on NumPy", np.__version__)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="a wheel, an sdist, or a URL such as git+file://...")
    source = parser.parse_args().source
    source = os.path.abspath(source) if os.path.exists(source) else source
    with tempfile.TemporaryDirectory() as folder:
        venv.create(Path(folder, "env"), with_pip=True)
        programs = Path(folder, "env", "Scripts" if os.name == "nt" else "bin")

        def run(program: str, *arguments: str) -> None:
            subprocess.run(
                [programs / program, *arguments], cwd=folder, check=True, env=os.environ | {"PYTHONPATH": ""}
            )

        # The newest pyarrow needs NumPy 2.
        for packages in ([source], ["numpy==1.26.*", "pyarrow<21"]):
            run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *packages)
            run("python", "-c", TRIAL)
        run("stoker", "bench")


if __name__ == "__main__":
    main()
