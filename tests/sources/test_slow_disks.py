"""On a slow disk, scans overlap their waits whatever the count of threads, and find the same."""

import subprocess

import stoker
from support import HELPERS, encode, noise, run_python, small_voc

COUNT = 200
SCRIPT = """
import ctypes, os, pickle, sys, stoker

os.chdir(sys.argv[1])
voc, counters = stoker.scan("voc"), ctypes.CDLL(None)
jobs = {name: lambda name=name: stoker.scan(name, threads=1) for name in ("classes", "voc", "yolo", "maps", "pack")}
jobs["headers"] = lambda: stoker.scan("yolo", threads=1).to_arrow().to_pydict()
jobs["check"] = lambda: voc.check_images(threads=1)
expected = {name: pickle.dumps(job()) for name, job in jobs.items()}
os.environ["SLOW_FOLDER"] = os.getcwd()
for name, job in jobs.items():
    assert pickle.dumps(job()) == expected[name], name
    print(name, counters.take_waits(), counters.take_crowded())
"""


def test_waits_overlap(tmp_path):
    folder, library = tmp_path.resolve() / "data", tmp_path / "slow.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, HELPERS / "slow_disk.c"], check=True)
    stoker.pack.write(small_voc(folder / "voc", COUNT), folder / "pack", shard_bytes=1)
    image = encode(noise(8, 12) % 2)
    for number in range(COUNT):
        names = [f"classes/c{number}/0", f"yolo/images/{number}", f"maps/images/{number}", f"maps/masks/{number}"]
        files = {f"{name}.png": image for name in names}
        files[f"yolo/labels/{number}.txt"] = f"{number % 7} 0.5 0.5 0.5 0.5\n".encode()
        for name, content in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)
    lines = run_python(SCRIPT, folder, LD_PRELOAD=str(library), STOKER_THREADS="1").splitlines()
    counts = {name: (int(waits), int(crowded)) for name, waits, crowded in map(str.split, lines)}
    assert len(counts) == 7
    assert all(waits >= COUNT and crowded > waits / 2 for waits, crowded in counts.values()), counts
