import numpy as np
import pytest
import torch

import stoker
import stoker.imgaug as ia
import stoker.imgaug.augmenters as iaa
from support import digest, small_loader, small_voc
from torch_dataset import Draws


def test_torch_takes_a_batch_without_a_copy(tmp_path):
    images = next(iter(small_loader(stoker.detection.scan(small_voc(tmp_path, 4)))))["images"]
    assert torch.from_dlpack(images).data_ptr() == torch.from_numpy(images).data_ptr() == images.ctypes.data


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:This DataLoader will create")
def test_dataloader_workers_draw_apart_and_repeatably(start):
    dataset = Draws(iaa.Add((0, 255)))

    def epochs(count):
        ia.seed(1)
        torch.manual_seed(2)
        loader = torch.utils.data.DataLoader(dataset, None, num_workers=2, multiprocessing_context=start)
        return [sample for _ in range(count) for sample in loader]

    samples = epochs(2)
    assert len({draws for draws, _ in samples}) == 4
    assert {threads for _, threads in samples} == {1}
    assert epochs(1) == samples[:2]


def test_ranks_come_from_torch_distributed(tmp_path, monkeypatch):
    annotations = stoker.detection.scan(small_voc(tmp_path, 6))
    monkeypatch.setenv("RANK", "1")
    monkeypatch.setenv("WORLD_SIZE", "3")
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.distributed.init_process_group("gloo", store=torch.distributed.HashStore(), rank=0, world_size=1)
    try:
        assert np.unique([index for index, _, _ in digest(small_loader(annotations))]).size == 6
    finally:
        torch.distributed.destroy_process_group()
