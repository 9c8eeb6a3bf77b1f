"""How often a pretrained ResNet names the same class from timm's evaluation transform and from stoker's run of it.

It downloads `timm/resnet18.a1_in1k`.
"""

import argparse
import tempfile
from pathlib import Path

import timm
import torch
from PIL import Image

import stoker
from machine import describe_machine
from real_data import add_pictures, files_in, link_photographs
from report import beside_goal, table

MODEL, LEAST_SHARE = "resnet18.a1_in1k", 0.98


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_pictures(parser)
    pictures = parser.parse_args().pictures
    files, model = files_in(pictures, ".jpg"), timm.create_model(MODEL, pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_data_config(model=model))
    images, compiled = [Image.open(file).convert("RGB") for file in files], stoker.compile(transform)
    inputs = {"stoker.compile": torch.stack([compiled(image) for image in images])}
    with tempfile.TemporaryDirectory() as folder:
        link_photographs(
            pictures, [Path(folder, f"{number * 2 // len(files)}/{number:06}.jpg") for number in range(len(files))]
        )
        (batch,) = stoker.ClassificationLoader(folder, batch_size=len(files), transform=transform).to_torch()
        inputs["ClassificationLoader"] = batch["images"]
    theirs = torch.stack([transform(image) for image in images])
    expected, level = model(theirs).argmax(1), 1 / 255 / transform.transforms[-1].std.mean()
    print(describe_machine("timm", "pillow"))
    rows = (
        [
            name,
            float((ours - theirs).abs().mean() / level),
            *beside_goal(int((model(ours).argmax(1) == expected).sum()), LEAST_SHARE * len(files)),
        ]
        for name, ours in inputs.items()
    )
    table(["Through", "Mean difference in levels", f"Same top-1, of {len(files)}", "Goal"], rows)


if __name__ == "__main__":
    main()
