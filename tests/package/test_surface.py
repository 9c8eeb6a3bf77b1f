import runpy

from support import TESTS


def test_the_public_surface_is_the_one_on_record():
    surface = runpy.run_path(str(TESTS.parent / "tools" / "surface.py"))["surface"]
    assert list(surface()) == (TESTS / "surface.txt").read_text().splitlines()
