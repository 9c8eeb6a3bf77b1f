"""The loaders in real training: the examples and torchrun."""

import json
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch

import stoker
from support import ON_LOOPBACK, TESTS, digest, environment, small_loader, small_voc


@pytest.mark.parametrize(("name", "fall"), [("detector", 0.85), ("speech", 0.3)])
def test_an_example_learns_and_resumes(name, fall, tmp_path, monkeypatch, capsys):
    def losses(steps, checkpoint):
        monkeypatch.setattr(sys, "argv", [name, "--steps", str(steps), "--checkpoint", str(tmp_path / checkpoint)])
        runpy.run_path(str(TESTS.parent / "examples" / f"{name}.py"), run_name="__main__")
        return [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]

    monkeypatch.syspath_prepend(TESTS.parent / "examples")
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    whole = losses(80, "whole.pt")
    assert np.mean(whole[-10:]) < fall * np.mean(whole[:10])
    assert losses(13, "parts.pt") + losses(20, "parts.pt") == whole[:20]
    torch.set_num_threads(threads)


RANK = """
import json, pathlib, sys, torch.distributed as group, stoker
from support import digest, small_loader

folder, steps = pathlib.Path(sys.argv[1]), int(sys.argv[2])
group.init_process_group("gloo")
loader, seen = small_loader(stoker.detection.scan(folder / "pack"), batch_size=2), []
if (folder / "state.json").exists():
    loader.load_state_dict(json.loads((folder / "state.json").read_text()))
for step, batch in enumerate(loader, 1):
    # A rank that took fewer steps would leave the others waiting here.
    group.all_gather_object(gathered := [None] * group.get_world_size(), (digest([batch]), loader.state_dict()))
    assert all(state == loader.state_dict() for _, state in gathered)
    seen += [sample for samples, _ in gathered for sample in samples]
    if step == steps:
        break
if group.get_rank() == 0:
    (folder / "state.json").write_text(json.dumps(loader.state_dict()))
    print(json.dumps(seen))
group.destroy_process_group()
"""


def test_torchrun_with_a_resume_on_another_world_size(tmp_path):
    annotations = stoker.detection.scan(small_voc(tmp_path / "voc", 22))
    stoker.pack.write(annotations, tmp_path / "pack")
    (tmp_path / "rank.py").write_text(RANK)
    seen = []
    for ranks, steps in ((2, 2), (3, 99)):
        command = [
            sys.executable,
            "-m",
            "torch.distributed.run",
            "--nproc-per-node",
            str(ranks),
            "--master-addr=127.0.0.1",
        ]
        done = subprocess.run(
            [*ON_LOOPBACK, *command, tmp_path / "rank.py", tmp_path, str(steps)],
            env=environment(),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        seen += json.loads(done.stdout.splitlines()[-1])
    assert sorted(tuple(sample) for sample in seen if sample[1]) == sorted(digest(small_loader(annotations)))
    assert len(seen) == 23
