"""Real trainers on two CPU ranks, in a network namespace that has only loopback."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import stoker
from support import ON_LOOPBACK, class_folders, environment

pytestmark = pytest.mark.timeout(300)

SCRIPT = str(Path(__file__).with_name("on_two_ranks.py"))
#: The last step of an epoch has three samples for two ranks.
SAMPLES, EPOCHS, STEPS, RESUMED_AFTER = 19, 3, 3, 4
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
SLURM = {
    "SLURM_JOB_ID": "7",
    "SLURM_JOB_NAME": "train",
    "SLURM_NTASKS": "2",
    "SLURM_NTASKS_PER_NODE": "2",
    "SLURM_STEP_TASKS_PER_NODE": "2",
    "SLURM_NNODES": "1",
    "SLURM_NODEID": "0",
    "SLURM_NODELIST": "127.0.0.1",
}


def run(folder, command, **variables):
    class_folders(folder / "classes", SAMPLES)
    done = subprocess.run([*ON_LOOPBACK, *command], env=environment(**variables), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def notes(folder, run):
    """A list for each rank."""
    return [[json.loads(line) for line in (folder / f"{run}-{rank}.jsonl").read_text().splitlines()] for rank in (0, 1)]


def check_batches(folder, whole="whole", resumed="resumed"):
    ranks = notes(folder, whole)
    assert list(map(len, ranks)) == [EPOCHS * STEPS] * 2
    orders = [
        tuple(
            index
            for batches in ranks
            for batch in batches[epoch * STEPS :][:STEPS]
            for index, valid in zip(batch["indices"], batch["valid"], strict=True)
            if valid
        )
        for epoch in range(EPOCHS)
    ]
    assert [sorted(order) for order in orders] == [list(range(SAMPLES))] * EPOCHS
    assert len(set(orders)) == EPOCHS
    assert notes(folder, resumed) == [batches[RESUMED_AFTER:] for batches in ranks]


def check(folder, whole="whole", resumed="resumed"):
    """Gives the validation samples in the order in which they were gathered."""
    check_batches(folder, whole, resumed)
    (end,), (other_end,) = notes(folder, f"{whole}-end")
    assert end["weight"] != 1
    assert end["threads"] == max(stoker._native.default_threads() // 2, 1)
    assert notes(folder, f"{resumed}-end") == [[end], [other_end]] == [[end]] * 2
    gathered = [index for step in notes(folder, f"{whole}-gathered")[0] for index in step["indices"]]
    assert sorted(gathered) == sorted([*range(SAMPLES)] * (len(gathered) // SAMPLES or 1))
    return gathered


@pytest.mark.parametrize("strategy", ["ddp", "ddp_spawn", "ddp_fork"])
def test_lightning(tmp_path, strategy):
    run(tmp_path, [sys.executable, SCRIPT, strategy, tmp_path])
    assert len(check(tmp_path)) == SAMPLES * EPOCHS
    check_batches(tmp_path, "whole-bare", "resumed-bare")
    if strategy == "ddp":
        (first,), (second,) = notes(tmp_path, "predicted")
        assert sorted(first["indices"] + second["indices"]) == list(range(SAMPLES))
        assert notes(tmp_path, "alone") == [[{"indices": list(range(SAMPLES))}]] * 2


def test_lightning_under_slurm(tmp_path):
    task = shlex.join([sys.executable, SCRIPT, "ddp", str(tmp_path)])
    both = f"SLURM_PROCID=1 SLURM_LOCALID=1 {task} & SLURM_PROCID=0 SLURM_LOCALID=0 {task} && wait $!"
    run(tmp_path, ["sh", "-c", both], **SLURM)
    assert len(check(tmp_path)) == SAMPLES * EPOCHS
    check_batches(tmp_path, "whole-bare", "resumed-bare")


def test_fabric(tmp_path):
    run(tmp_path, [sys.executable, SCRIPT, "fabric", tmp_path])
    assert len(check(tmp_path)) == SAMPLES


def test_accelerate(tmp_path):
    run(tmp_path, [*TORCHRUN, SCRIPT, "accelerate", tmp_path])
    assert check(tmp_path) == check(tmp_path, resumed="restored") == list(range(SAMPLES))
    assert all("turn split_batches" in refusal["message"] for (refusal,) in notes(tmp_path, "refused"))


def test_hugging_faces_trainer(tmp_path):
    run(tmp_path, [*TORCHRUN, SCRIPT, "transformers", tmp_path])
    assert check(tmp_path) == check(tmp_path, "whole-prepared", "resumed-prepared") == list(range(SAMPLES))
    assert notes(tmp_path, "whole") == notes(tmp_path, "whole-prepared")
