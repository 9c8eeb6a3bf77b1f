"""In a module of its own, so that a spawned worker can import it."""

import numpy as np

import stoker


class Draws:
    def __init__(self, augmenter):
        self.augmenter = augmenter

    def __len__(self):
        return 2

    def __getitem__(self, index):
        levels = self.augmenter(images=np.zeros((16, 1, 1), np.uint8))
        return levels.tobytes(), stoker._native.default_threads()
