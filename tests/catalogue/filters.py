import numpy as np

from catalogue import BLUR

MATRIX = np.float32([[0.1, -0.3, 0, 0.2], [0.5, 0.25, 0.3, -0.1]])

FIXED = [
    (BLUR, "Convolve", {}),
    (BLUR, "Convolve", lambda _: {"matrix": np.full((9, 9), 1 / 81)}),
    (BLUR, "Convolve", lambda _: {"matrix": MATRIX}),
    *[(BLUR, "Sharpen", {"alpha": alpha, "lightness": 1.1}) for alpha in (1, 0.8, 0.13)],
    (BLUR, "Emboss", {"alpha": 0.7, "strength": 1.3}),
    (BLUR, "EdgeDetect", {"alpha": 0.6}),
    *[(BLUR, "DirectedEdgeDetect", {"alpha": 0.7, "direction": turns}) for turns in (0, 0.3, -1.15)],
]

RANDOM = [(name, {}) for name in ("Sharpen", "Emboss", "EdgeDetect", "DirectedEdgeDetect")]
