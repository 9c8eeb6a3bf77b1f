"""Trains under a real trainer, unbroken and then resumed, and writes down what each rank was given.

Usage: on_two_ranks.py TRAINER FOLDER. Every loader is made before the process group, and is left unseeded.
"""

import json
import os
import sys
import zlib
from pathlib import Path

import torch

import stoker

TRAINER, FOLDER = sys.argv[1], Path(sys.argv[2])
EPOCHS, STEPS_PER_EPOCH, RESUMED_AFTER = 3, 3, 4


def make(train=True):
    return stoker.ClassificationLoader(FOLDER / "classes", batch_size=4, size=8, train=train)


def note(run, **fields):
    with open(FOLDER / f"{run}-{torch.distributed.get_rank()}.jsonl", "a") as file:
        print(json.dumps(fields), file=file)


def note_batch(run, batch):
    images = [zlib.crc32(torch.as_tensor(image).numpy().tobytes()) for image in batch["images"]]
    note(run, indices=batch["indices"].tolist(), valid=batch["valid"].tolist(), images=images)


def loss_of(weight, batch):
    return (weight * torch.as_tensor(batch["images"])).square().mean()


class Network(torch.nn.Module):
    def __init__(self, run):
        super().__init__()
        self.run, self.weight = run, torch.nn.Parameter(torch.ones(1))

    def forward(self, images, labels, crops, indices, valid):
        batch = {"images": images, "indices": indices, "valid": valid}
        if self.training:
            note_batch(self.run, batch)
        return {"loss": loss_of(self.weight, batch), "logits": indices}


if TRAINER.startswith(("ddp", "fabric")):
    import lightning
    from lightning.pytorch.plugins.environments import LightningEnvironment

    class Module(lightning.LightningModule):
        def __init__(self, run):
            super().__init__()
            self.run, self.weight = run, torch.nn.Parameter(torch.ones(1))

        def training_step(self, batch, number):
            # Of the two loaders, one is bare.
            note_batch(self.run, batch["tensors"])
            note_batch(f"{self.run}-bare", batch["bare"])
            return loss_of(self.weight, batch["tensors"])

        def validation_step(self, batch):
            self.log("loss", loss_of(self.weight, batch), sync_dist=True)
            indices, valid = self.all_gather([batch["indices"], batch["valid"].int()])
            note(f"{self.run}-gathered", indices=indices[valid > 0].tolist())

        def predict_step(self, batch):
            return batch["indices"]

        def on_train_end(self):
            note(
                f"{self.run}-end",
                weight=self.weight.item(),
                threads=self.trainer.val_dataloaders.loader.stats()["threads"],
            )

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 0.1)


def with_lightning():
    lightning.seed_everything(3)
    runs = {
        run: ({"tensors": make().to_torch(), "bare": make()}, make(False).to_torch()) for run in ("whole", "resumed")
    }
    # People size a schedule and look at a batch before they call `fit`.
    assert len(runs["whole"][0]["bare"]) == 5
    next(iter(runs["whole"][0]["tensors"]))
    for run, checkpoint in (("whole", None), ("resumed", FOLDER / f"step={RESUMED_AFTER}.ckpt")):
        saver = lightning.pytorch.callbacks.ModelCheckpoint(FOLDER, "{step}", every_n_train_steps=1, save_top_k=-1)
        trainer = lightning.Trainer(
            accelerator="cpu",
            devices=2,
            strategy=TRAINER,
            max_epochs=EPOCHS,
            callbacks=saver,
            logger=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
        trainer.fit(Module(run), *runs[run], ckpt_path=checkpoint)
    if TRAINER == "ddp":
        note("predicted", indices=torch.cat(trainer.predict(Module("whole"), runs["whole"][1])).tolist())
        alone = lightning.Trainer(accelerator="cpu", devices=1, logger=False, plugins=LightningEnvironment())
        note("alone", indices=torch.cat(alone.predict(Module("whole"), runs["whole"][1])).tolist())


def with_fabric():
    loaders, validation = {run: make().to_torch() for run in ("whole", "resumed")}, make(False).to_torch()
    fabric = lightning.Fabric(accelerator="cpu", devices=2)
    fabric.launch()
    torch.manual_seed(fabric.global_rank)
    for run, loader in loaders.items():
        network = Network(run)
        model, optimizer = fabric.setup(network, torch.optim.SGD(network.parameters(), 0.1))
        state = {"model": model, "loader": fabric.setup_dataloaders(loader), "step": 0}
        if run == "resumed":
            fabric.load(FOLDER / "fabric.ckpt", state)
        for _ in range(state["loader"].state_dict()["epoch"], EPOCHS):
            for batch in state["loader"]:
                optimizer.zero_grad()
                fabric.backward(model(**batch)["loss"])
                optimizer.step()
                state["step"] += 1
                if state["step"] == RESUMED_AFTER:
                    fabric.save(FOLDER / "fabric.ckpt", state)
        note(f"{run}-end", weight=network.weight.item(), threads=loader.loader.stats()["threads"])
    for batch in fabric.setup_dataloaders(validation):
        indices, valid = fabric.all_gather([batch["indices"], batch["valid"].int()])
        note("whole-gathered", indices=indices[valid > 0].tolist())


def with_accelerate():
    """It resumes once by skipping batches, and once from the loader's own state."""
    import accelerate

    loaders = {run: make().to_torch() for run in ("whole", "resumed", "restored")}
    validation, misfit = make(False).to_torch(), make().to_torch()
    accelerator = accelerate.Accelerator(cpu=True)
    accelerate.utils.set_seed(3, device_specific=True)
    for run, loader in loaders.items():
        network, step = Network(run), 0
        model, optimizer, prepared = accelerator.prepare(network, torch.optim.SGD(network.parameters(), 0.1), loader)
        assert len(prepared) == STEPS_PER_EPOCH
        epochs = [prepared] * EPOCHS
        if run != "whole":
            saved = torch.load(FOLDER / f"saved-{accelerator.process_index}.pt")
            network.load_state_dict(saved["model"])
            step, (epoch, steps) = RESUMED_AFTER, divmod(RESUMED_AFTER, STEPS_PER_EPOCH)
            epochs = epochs[epoch:]
            if run == "resumed":
                prepared.set_epoch(epoch)
                epochs[0] = accelerate.skip_first_batches(prepared, steps)
            else:
                loader.load_state_dict(saved["loader"])
        for batches in epochs:
            for batch in batches:
                optimizer.zero_grad()
                accelerator.backward(model(**batch)["loss"])
                optimizer.step()
                step += 1
                if step == RESUMED_AFTER:
                    saved = {"model": network.state_dict(), "loader": loader.state_dict()}
                    torch.save(saved, FOLDER / f"saved-{accelerator.process_index}.pt")
        note(f"{run}-end", weight=network.weight.item(), threads=loader.loader.stats()["threads"])
    for batch in accelerator.prepare(validation):
        note("whole-gathered", indices=accelerator.gather_for_metrics(batch["indices"]).tolist())
    try:
        next(iter(accelerate.data_loader.prepare_data_loader(misfit, split_batches=True)))
    except stoker.StokerError as error:
        note("refused", message=str(error))


def with_transformers():
    """The DataLoader is given once as it is, and once prepared."""
    import transformers

    class Trainer(transformers.Trainer):
        def get_train_dataloader(self):
            return self.prepare(self.training)

        def get_eval_dataloader(self, eval_dataset=None):
            return self.prepare(self.validation)

    runs = {
        f"{run}{way}": (make().to_torch(), make(False).to_torch())
        for way in ("", "-prepared")
        for run in ("whole", "resumed")
    }
    for run, (training, validation) in runs.items():
        output = FOLDER / run.replace("resumed", "whole")
        arguments = transformers.TrainingArguments(
            output,
            use_cpu=True,
            ddp_backend="gloo",
            num_train_epochs=EPOCHS,
            per_device_train_batch_size=4,
            per_device_eval_batch_size=4,
            learning_rate=0.1,
            save_steps=RESUMED_AFTER if run.startswith("whole") else 99,
            report_to=[],
            disable_tqdm=True,
        )
        trainer = Trainer(
            Network(run),
            arguments,
            compute_metrics=lambda found, run=run: note(f"{run}-gathered", indices=found.predictions.tolist()) or {},
        )
        trainer.training, trainer.validation = training, validation
        trainer.prepare = trainer.accelerator.prepare if run.endswith("prepared") else lambda loader: loader
        trainer.train(None if run.startswith("whole") else str(output / f"checkpoint-{RESUMED_AFTER}"))
        trainer.evaluate()
        note(f"{run}-end", weight=trainer.model.weight.item(), threads=training.loader.stats()["threads"])


if __name__ == "__main__":
    torch.set_num_threads(1)
    os.chdir(FOLDER)
    others = {"fabric": with_fabric, "accelerate": with_accelerate, "transformers": with_transformers}
    others.get(TRAINER, with_lightning)()
