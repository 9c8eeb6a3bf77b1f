"""The font that the wheel brings, for previews and for imgaug's `draw_text`."""

from pathlib import Path

DEJAVU_SANS = str(Path(__file__).parents[1] / "imgaug" / "fonts" / "DejaVuSans.ttf")
