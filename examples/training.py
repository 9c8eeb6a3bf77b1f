"""The loop that both examples use. A checkpoint holds the loader's state, so a resumed run sees the same batches."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from stoker.loader import Loader

SAVE_EVERY = 10


def add_training_options(parser: argparse.ArgumentParser, checkpoint: str) -> None:
    parser.add_argument("--steps", type=int, default=200, help="in all, counting earlier runs; default: %(default)s")
    parser.add_argument("--checkpoint", type=Path, default=Path(checkpoint), help="default: %(default)s")


def train(
    model: torch.nn.Module,
    loader: Loader[Any],
    loss_of: Callable[[torch.nn.Module, Any], torch.Tensor],
    options: argparse.Namespace,
) -> None:
    optimiser, step = torch.optim.Adam(model.parameters(), 3e-3), 0
    parts: dict[str, Any] = {"model": model, "optimiser": optimiser, "loader": loader}
    options.checkpoint.parent.mkdir(parents=True, exist_ok=True)
    if options.checkpoint.exists():
        saved = torch.load(options.checkpoint, weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        step = saved["step"]
    while step < options.steps:
        for batch in loader:
            optimiser.zero_grad()
            loss = loss_of(model, batch)
            loss.backward()
            optimiser.step()
            step += 1
            print(f"step {step}: loss {loss.item():.4f}")
            if step % SAVE_EVERY == 0 or step == options.steps:
                draft = options.checkpoint.with_suffix(".tmp")
                torch.save({name: part.state_dict() for name, part in parts.items()} | {"step": step}, draft)
                draft.replace(options.checkpoint)
            if step == options.steps:
                break
