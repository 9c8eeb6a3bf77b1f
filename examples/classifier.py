"""A timm model on DeiT's recipe. With --dataloader it uses torch's loader, and only that line differs."""

import argparse
import itertools

import timm
import torch
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

import stoker


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with a folder for each class")
    parser.add_argument("--model", default="deit_tiny_patch16_224", help="default: %(default)s")
    parser.add_argument("--size", type=int, default=224, help="default: %(default)s")
    parser.add_argument("--batch-size", type=int, default=64, help="default: %(default)s")
    parser.add_argument("--steps", type=int, default=200, help="default: %(default)s")
    parser.add_argument("--dataloader", action="store_true")
    options = parser.parse_args()
    data, size = options.data, options.batch_size

    transform = timm.data.create_transform(
        options.size,
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    )
    if options.dataloader:
        loader = DataLoader(ImageFolder(data, transform), size, shuffle=True, num_workers=2)
    else:
        loader = stoker.ClassificationLoader(data, batch_size=size, transform=transform, shuffle=True).to_torch(pair)

    model = timm.create_model(options.model, num_classes=len(stoker.scan(data).classes))
    optimiser = torch.optim.AdamW(model.parameters(), 5e-4)
    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    for step, (images, labels) in zip(range(1, options.steps + 1), batches, strict=False):
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels, label_smoothing=0.1)
        loss.backward()
        optimiser.step()
        print(f"step {step}: loss {loss.item():.4f}")


def pair(batch: dict[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    return batch["images"], batch["labels"]


if __name__ == "__main__":
    main()
