"""The loaders in real training: the examples, Lightning and torchrun."""

import json
import runpy
import subprocess
import sys

import numpy as np
import pytest
import torch

import stoker
from clips import babble, write_clips
from support import ON_LOOPBACK, TESTS, class_folders, digest, environment, small_loader, small_voc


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


def any_loader(kind, folder):
    if kind == "detection":
        return small_loader(stoker.detection.scan(folder / "voc"))
    if kind == "classification":
        return stoker.ClassificationLoader(folder / "classes", batch_size=4, size=8, train=True, seed=0)
    features = stoker.audio.LogMel()
    return stoker.SpeechLoader(
        None, folder / "speech" / "files.txt", batch_size=4, features=features, train=True, seed=0
    )


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["detection", "classification", "speech"])
@pytest.mark.parametrize("stop", [3, 4])
def test_lightning_trains_validates_and_resumes(tmp_path, kind, stop):
    import lightning

    small_voc(tmp_path / "voc", 10), class_folders(tmp_path / "classes", 10)
    write_clips(tmp_path / "speech", [babble(800, seed) for seed in range(10)])
    trained, validated = [], []

    class Model(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.weight = torch.nn.Parameter(torch.ones(1))

        def training_step(self, batch):
            trained.append((self.current_epoch, batch["indices"].tolist()))
            return (self.weight * torch.from_dlpack(batch.get("images", batch.get("features")))).square().mean()

        def validation_step(self, batch):
            validated.extend(batch["indices"].tolist())

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)

    def fit(steps, resume=None):
        saver = lightning.pytorch.callbacks.ModelCheckpoint(tmp_path, "{step}", every_n_train_steps=1, save_top_k=-1)
        quiet = {
            "logger": False,
            "enable_progress_bar": False,
            "enable_model_summary": False,
            "num_sanity_val_steps": 0,
        }
        trainer = lightning.Trainer(accelerator="cpu", max_steps=steps, callbacks=saver, **quiet)
        trainer.fit(Model(), any_loader(kind, tmp_path), any_loader(kind, tmp_path), ckpt_path=resume)

    fit(9)
    loader = any_loader(kind, tmp_path)
    expected = [(epoch, batch["indices"].tolist()) for epoch in range(3) for batch in loader]
    assert (trained, sorted(validated)) == (expected, sorted([*range(10)] * 3))
    trained.clear()
    fit(9, tmp_path / f"step={stop}.ckpt")
    assert [indices for _, indices in trained] == [indices for _, indices in expected[stop:]]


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
