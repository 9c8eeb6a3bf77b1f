"""Lightning in one process: its many ways to stop, save and resume."""

import lightning
import pytest
import torch
from lightning.pytorch.callbacks import ModelCheckpoint

import stoker
from clips import babble, write_clips
from support import class_folders, small_loader, small_voc

pytestmark = pytest.mark.filterwarnings("ignore")

QUIET = {"accelerator": "cpu", "logger": False, "enable_progress_bar": False, "enable_model_summary": False}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    small_voc(folder / "voc", 10), class_folders(folder / "classes", 10)
    write_clips(folder / "speech", [babble(800, seed) for seed in range(10)])
    return folder


def any_loader(kind, folder, seed=0, train=True):
    """Three steps make an epoch."""
    if kind == "detection":
        return small_loader(stoker.detection.scan(folder / "voc"), seed=seed, shuffle=train)
    options = {"batch_size": 4, "train": train, "seed": seed}
    if kind == "classification":
        return stoker.ClassificationLoader(folder / "classes", size=8, **options)
    return stoker.SpeechLoader(None, folder / "speech" / "files.txt", features=stoker.audio.LogMel(), **options)


def epochs_of(loader, count, steps=3):
    return [batch["indices"].tolist() for _ in range(count) for batch in list(loader)[:steps]]


class Model(lightning.LightningModule):
    def __init__(self, make=None):
        super().__init__()
        self.weight, self.make = torch.nn.Parameter(torch.ones(1)), make
        self.trained, self.validated = [], []

    def loss(self, batch):
        return (self.weight * torch.as_tensor(batch.get("images", batch.get("features")))).square().mean()

    def training_step(self, batch):
        self.trained.append(batch["indices"].tolist())
        return self.loss(batch)

    def validation_step(self, batch):
        self.validated.extend(batch["indices"].tolist())
        if torch.is_tensor(batch["indices"]):
            self.log("index", batch["indices"].double().mean())

    def predict_step(self, batch):
        return batch["indices"]

    def train_dataloader(self):
        return self.make()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.1)


@pytest.fixture(params=["bare", "to_torch"])
def wrap(request):
    return (lambda loader: loader) if request.param == "bare" else (lambda loader: loader.to_torch())


@pytest.mark.parametrize("kind", ["detection", "classification", "speech"])
def test_training_validating_and_predicting(data, kind, wrap):
    model, validation = Model(), wrap(any_loader(kind, data, train=False))
    trainer = lightning.Trainer(max_epochs=2, num_sanity_val_steps=0, enable_checkpointing=False, **QUIET)
    trainer.fit(model, wrap(any_loader(kind, data)), validation)
    assert (model.trained, model.validated) == (epochs_of(any_loader(kind, data), 2), [*range(10)] * 2)
    assert [index for batch in trainer.predict(model, validation) for index in batch] == list(range(10))


@pytest.mark.parametrize("kind", ["detection", "classification", "speech"])
def test_a_logged_mean_weighs_each_batch_by_its_size(data, kind):
    (logged,) = lightning.Trainer(**QUIET).validate(
        Model(), any_loader(kind, data, train=False).to_torch(), verbose=False
    )
    assert logged["index"] == pytest.approx(4.5)


SAVERS = {
    "step": {"every_n_train_steps": 1},
    "epoch": {"save_on_train_epoch_end": True},
    "validation": {"save_on_train_epoch_end": False},
}


def fit(data, wrap, folder, saver, resume=None, seed=0, **options):
    model = Model(lambda: wrap(any_loader("classification", data, seed)))
    saver = ModelCheckpoint(folder, "{step}", save_top_k=-1, **SAVERS[saver])
    validation = wrap(any_loader("classification", data, train=False))
    lightning.Trainer(callbacks=saver, **QUIET, **options).fit(model, val_dataloaders=validation, ckpt_path=resume)
    return model.trained


@pytest.mark.parametrize("limit", ["max_epochs", "max_steps"])
@pytest.mark.parametrize("reloads", [0, 1])
@pytest.mark.parametrize(
    ("saver", "step"), [("step", 3), ("step", 4), ("step", 6), ("epoch", 3), ("epoch", 6), ("validation", 6)]
)
def test_a_resumed_run_equals_an_unbroken_one(data, wrap, tmp_path, limit, reloads, saver, step):
    options = {limit: 4 if limit == "max_epochs" else 12, "reload_dataloaders_every_n_epochs": reloads}
    whole = fit(data, wrap, tmp_path, saver, **options)
    assert whole == epochs_of(any_loader("classification", data), 4)
    assert fit(data, wrap, tmp_path, saver, tmp_path / f"step={step}.ckpt", **options) == whole[step:]


@pytest.mark.parametrize("saver", SAVERS)
@pytest.mark.parametrize("steps", [3, 4, 5])
def test_going_on_after_max_steps(data, wrap, tmp_path, saver, steps):
    first = fit(data, wrap, tmp_path, saver, max_steps=steps)
    last = max(tmp_path.glob("*.ckpt"))
    rest = fit(data, wrap, tmp_path, saver, last, max_steps=12)
    assert first[: int(last.stem[5:])] + rest == epochs_of(any_loader("classification", data), 4)


@pytest.mark.parametrize("limit", [{"max_epochs": 4}, {"max_steps": 8}])
@pytest.mark.parametrize(("saver", "step"), [("step", 3), ("step", 4), ("epoch", 4), ("validation", 4)])
def test_resuming_epochs_that_are_cut_short(data, wrap, tmp_path, limit, saver, step):
    whole = fit(data, wrap, tmp_path, saver, limit_train_batches=2, **limit)
    assert whole == epochs_of(any_loader("classification", data), 4, steps=2)
    assert (
        fit(data, wrap, tmp_path, saver, tmp_path / f"step={step}.ckpt", limit_train_batches=2, **limit) == whole[step:]
    )


def test_seed_everything_repeats_and_resumes_an_unseeded_loader(data, wrap, tmp_path, monkeypatch):
    def seeded(seed, resume=None):
        for name in ("PL_GLOBAL_SEED", "PL_SEED_WORKERS"):
            monkeypatch.setenv(name, "0")
        lightning.seed_everything(seed)
        return fit(data, wrap, tmp_path, "epoch", resume, seed=None, max_epochs=3)

    whole = seeded(1)
    assert seeded(1) == whole != seeded(2)
    assert seeded(1, tmp_path / "step=3.ckpt") == whole[3:]


def test_overfitting_takes_the_same_batches_or_is_refused(data):
    def overfit(train):
        trainer = lightning.Trainer(max_epochs=2, overfit_batches=1, enable_checkpointing=False, **QUIET)
        trainer.fit(model := Model(), any_loader("classification", data, train=train).to_torch())
        return model.trained

    assert overfit(False) == [[0, 1, 2, 3]] * 2
    with pytest.raises(stoker.errors.ArgumentError, match="to overfit"):
        overfit(True)


@pytest.mark.parametrize("steps", [3, 4])
@pytest.mark.parametrize("limit", [None, 2])
@pytest.mark.parametrize("reloads", [0, 1])
def test_a_checkpoint_saved_after_fit_without_validation(data, wrap, tmp_path, steps, limit, reloads):
    def run(max_steps, resume=None):
        options = {"limit_train_batches": limit, "reload_dataloaders_every_n_epochs": reloads}
        trainer = lightning.Trainer(max_steps=max_steps, enable_checkpointing=False, **options, **QUIET)
        trainer.fit(model := Model(lambda: wrap(any_loader("classification", data))), ckpt_path=resume)
        trainer.save_checkpoint(tmp_path / "last.ckpt")
        return model.trained

    assert run(steps) + run(8, tmp_path / "last.ckpt") == epochs_of(any_loader("classification", data), 4, limit)[:8]


class Pairs(Model):
    def training_step(self, batches):
        self.trained.append([batch["indices"].tolist() for batch in batches])
        return self.loss(batches[0])


@pytest.mark.parametrize("step", [3, 4, 5, 9])
def test_two_loaders_of_the_same_data_differ_and_resume(data, wrap, tmp_path, step):
    def run(resume=None):
        torch.manual_seed(0)
        loaders = [
            stoker.ClassificationLoader(data / "classes", batch_size=size, size=8, train=True) for size in (2, 2, 5)
        ]
        saver = ModelCheckpoint(tmp_path, "{step}", save_top_k=-1, every_n_train_steps=1)
        lightning.Trainer(max_epochs=3, callbacks=saver, **QUIET).fit(
            model := Pairs(), list(map(wrap, loaders)), ckpt_path=resume
        )
        return model.trained

    whole = run()
    assert [first for first, _, _ in whole] != [second for _, second, _ in whole]
    assert run(tmp_path / f"step={step}.ckpt") == whole[step:]


def test_each_prediction_is_a_new_epoch(data, wrap):
    trainer, loader = lightning.Trainer(**QUIET), wrap(any_loader("classification", data))
    passes = [batch.tolist() for _ in range(2) for batch in trainer.predict(Model(), loader)]
    assert passes == epochs_of(any_loader("classification", data), 2)


def test_a_peek_inside_a_loop_under_fabric_costs_no_epoch(data):
    loader, seen = (
        lightning.Fabric(accelerator="cpu").setup_dataloaders(any_loader("classification", data).to_torch()),
        [],
    )
    for _ in range(3):
        for batch in loader:
            seen.append(batch["indices"].tolist())
            next(iter(loader))
    assert seen == epochs_of(any_loader("classification", data), 3)
