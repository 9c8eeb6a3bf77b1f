"""The budget of bytes for decoding."""

import os

import numpy as np
import pytest

import stoker
import stoker.imgaug.augmenters as iaa
from support import encode, run_python, smooth, write_voc

HEIGHT, WIDTH, COUNT = 2400, 3200, 12
MEASURE = """
import hashlib, sys
import stoker, stoker.imgaug.augmenters as iaa

folder, options = sys.argv[2], {"batch_size": 12, "threads": 12, "seed": 0}
crop = iaa.CropToFixedSize(64, 64)
loader = {
    "classification": lambda: stoker.ClassificationLoader(folder + "/classes", transform=crop, **options),
    "padded": lambda: stoker.DetectionLoader(folder + "/voc", fit="pad", augment=crop, **options),
    "segmentation": lambda: stoker.SegmentationLoader(folder + "/maps", size=64, augment=crop, **options),
    "yolo": lambda: stoker.recipes.yolo(folder + "/voc", imgsz=64, tensors=False, **options),
}[sys.argv[1]]()
peak = lambda: int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) >> 10
before, (batch,) = peak(), loader
pixels = b"".join(batch[key].tobytes() for key in ("images", "img", "masks") if key in batch)
print(peak() - before, hashlib.sha256(pixels).hexdigest())
"""


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder, image = tmp_path_factory.mktemp("large"), smooth(HEIGHT // 8, WIDTH // 8).repeat(8, 0).repeat(8, 1)
    files = {"image": encode(image, compress_level=1), "map": encode(image[..., 0] // 64, compress_level=1)}
    write_voc(folder / "voc", [(files["image"], [(0, 0, WIDTH, HEIGHT)])] * COUNT)
    for name, file in {"classes/a": "image", "maps/images": "image", "maps/masks": "map"}.items():
        (folder / name).mkdir(parents=True)
        for number in range(COUNT):
            (folder / name / f"{number}.png").write_bytes(files[file])
    return folder, image


@pytest.mark.skipif(not os.path.exists("/proc/self/status"), reason="the peak is read from /proc")
@pytest.mark.parametrize("kind", ["classification", "padded", "segmentation", "yolo"])
def test_threads_take_turns_and_give_the_same_batch(large, kind):
    def measure(budget):
        # Neither the buffer pool nor glibc is to keep what has been freed.
        freeing = dict.fromkeys(["STOKER_POOL_BYTES", "MALLOC_MMAP_THRESHOLD_"], str(1 << 20))
        megabytes, digest = run_python(MEASURE, kind, large[0], STOKER_DECODING_BYTES=str(budget), **freeing).split()
        return int(megabytes), digest

    (bounded, batch), (_, unbounded_batch) = measure(1 << 20), measure(1 << 40)
    # The pixels of all twelve take 264 MiB.
    assert bounded < 150
    assert batch == unbounded_batch


def test_a_small_part_of_a_large_image_and_its_map(large):
    folder, image = large
    crop = iaa.Sequential(
        [iaa.Crop(px=(101, 2999, 2199, 51), keep_size=False), iaa.Pad(px=(3, 0, 0, 0), keep_size=False)]
    )
    loader = stoker.SegmentationLoader(
        stoker.scan(folder / "maps").select([0]),
        batch_size=1,
        fit="pad",
        augment=crop,
        dtype="uint8",
        channels_last=True,
    )
    (batch,), part = loader, image[101:201, 51:201]
    np.testing.assert_array_equal(batch["images"][0], np.pad(part, [(3, 0), (0, 0), (0, 0)]))
    np.testing.assert_array_equal(batch["masks"][0], np.pad(part[..., 0] // 64, [(3, 0), (0, 0)], constant_values=255))
