"""A passing fault of the storage is retried and then raised, and never changes a batch."""

import errno
import subprocess
from pathlib import Path

import pytest
import soundfile

import stoker
from clips import babble
from support import class_folders, encode, noise, run_python, small_voc

PRELUDE = """
import ctypes, os, pickle, sys, warnings, stoker
from support import small_loader

warnings.simplefilter("error")
os.chdir(sys.argv[1])
speech = {"batch_size": 4, "features": stoker.audio.LogMel(), "bucket": True, "threads": 1}
makers = {
    "detection": lambda: small_loader(stoker.detection.scan("voc", threads=1), mosaic=0.5, threads=1),
    "yolo": lambda: small_loader(stoker.detection.scan("yolo", threads=1), threads=1),
    "pack": lambda: small_loader(stoker.detection.scan("pack"), threads=1),
    "classification": lambda: stoker.ClassificationLoader("classes", batch_size=4, size=8, threads=1),
    "speech": lambda: stoker.SpeechLoader(None, "speech/files.txt", **speech),
}
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, library = tmp_path_factory.mktemp("data").resolve(), tmp_path_factory.mktemp("shim") / "failing.so"
    subprocess.run(["gcc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("failing_reads.c")], check=True)
    stoker.pack.write(stoker.detection.scan(small_voc(folder / "voc", 12)), folder / "pack")
    class_folders(folder / "classes", 12)
    for name in ("speech", "yolo/images", "yolo/labels", "voc-labels"):
        (folder / name).mkdir(parents=True)
    names = [f"{number}.{['wav', 'flac', 'mp3', 'ogg'][number % 4]}" for number in range(12)]
    for number, name in enumerate(names):
        soundfile.write(folder / "speech" / name, babble(4000 + 100 * number, number), 16000)
        (folder / f"yolo/images/{number}.jpg").write_bytes(
            encode(noise(8, 12, 3), ["JPEG", "PNG", "WEBP"][number % 3], 6)
        )
        for labels in (f"yolo/labels/{number}.txt", f"voc-labels/{number:04}.txt"):
            (folder / labels).write_text("0 0.5 0.5 0.5 0.5\n")
    (folder / "speech/files.txt").write_text("".join(f"{name} 0\n" for name in names))
    return lambda code, **variables: run_python(PRELUDE + code, folder, LD_PRELOAD=str(library), **variables)


@pytest.mark.parametrize(("code", "every"), [(errno.EIO, 17), (errno.ESTALE, 19), (errno.EIO, 23)])
def test_faults_that_pass_change_nothing(run, code, every):
    printed = run(
        """
expected = {name: pickle.dumps(list(make())) for name, make in makers.items()}
os.environ["FAILING_FOLDER"] = os.getcwd()
for name, make in makers.items():
    before, loader = ctypes.CDLL(None).failed_reads(), make()
    for _ in range(2):
        loader.set_epoch(0)
        assert pickle.dumps(list(loader)) == expected[name], name
    print(ctypes.CDLL(None).failed_reads() > before, loader.bad_samples)
""",
        FAILING_ERRNO=str(code),
        FAILING_EVERY=str(every),
    )
    assert printed.splitlines() == ["True []"] * 5


def test_a_fault_that_stays_is_raised_and_costs_no_sample(run):
    printed = run(
        """
loader, expected = makers["detection"](), pickle.dumps(list(makers["detection"]()))
os.environ["FAILING_FOLDER"] = os.getcwd()
try:
    list(loader)
except OSError as error:
    print(error.errno, error)
del os.environ["FAILING_FOLDER"]
loader.load_state_dict(loader.state_dict())
print(pickle.dumps(list(loader)) == expected, loader.bad_samples)
""",
        FAILING_ERRNO=str(errno.EIO),
        FAILING_EVERY="1",
    )
    raised, after = printed.splitlines()
    assert raised.startswith(f"{errno.EIO} ")
    assert ".png" in raised
    assert "the storage failed 9 times in a row" in raised
    assert after == "True []"


def test_an_easycv_source_gives_the_sample_that_was_asked_for(run):
    printed = run(
        """
source = stoker.detection.DetSourceRaw("voc/JPEGImages", "voc-labels", ["c0"], num_processes=1)
os.environ["FAILING_FOLDER"] = os.getcwd()
print(*(os.path.basename(source[index]["filename"]) for index in range(4)), ctypes.CDLL(None).failed_reads() > 0)
""",
        FAILING_ERRNO=str(errno.ESTALE),
        FAILING_EVERY="3",
    )
    assert printed == "0000.png 0001.png 0002.png 0003.png True"


def test_a_link_to_itself_is_the_samples_own_fault(tmp_path):
    loader = stoker.ClassificationLoader(class_folders(tmp_path, 8), batch_size=8, size=8)
    (file := Path(loader.files[0])).unlink()
    file.symlink_to(file)
    with pytest.warns(stoker.errors.DataWarning, match="is replaced"):
        assert next(iter(loader))["valid"].sum() == 7
