"""`stoker.install`, each time in a fresh interpreter that also has another imgaug on its path."""

import os
import textwrap
from pathlib import Path

import pytest

import stoker
from stoker.errors import ArgumentError
from support import run_python


@pytest.fixture
def run(tmp_path):
    (tmp_path / "imgaug").mkdir()
    (tmp_path / "imgaug" / "__init__.py").write_text(
        "import os\nfrom . import dtypes\nif 'BROKEN' in os.environ: raise AttributeError('sctypes')"
    )
    for name in ("dtypes", "only_theirs"):
        (tmp_path / "imgaug" / f"{name}.py").touch()
    path = os.pathsep.join(map(str, (tmp_path, Path(stoker.__file__).parents[1])))
    return lambda code, **environment: run_python(
        "import importlib.util, sys, stoker\n" + textwrap.dedent(code), PYTHONPATH=path, **environment
    )


def test_every_form_of_import_gives_our_modules(run):
    code = """
        import pickle, pkgutil, warnings
        warnings.simplefilter("error", ImportWarning)
        stoker.install("imgaug")
        assert "stoker.imgaug" not in sys.modules
        assert importlib.util.find_spec("imgaug").origin == importlib.util.find_spec("stoker.imgaug").origin
        import imgaug.augmenters.meta as meta
        import imgaug
        from imgaug import validation
        from imgaug.augmentables.bbs import BoundingBox
        assert imgaug is stoker.imgaug and meta is imgaug.augmenters.meta and validation is stoker.imgaug.validation
        assert BoundingBox is stoker.imgaug.BoundingBox is pickle.loads(b"cimgaug.augmentables.bbs\\nBoundingBox\\n.")
        names = ["stoker.imgaug", *(found.name for found in pkgutil.walk_packages(imgaug.__path__, "stoker.imgaug."))]
        for name in names:
            assert importlib.util.find_spec(name.removeprefix("stoker."))
            module = importlib.import_module(name.removeprefix("stoker."))
            assert module is sys.modules[name]
            assert module.__name__ == module.__spec__.name == name and module.__package__.startswith("stoker.")
            assert module.__loader__ is module.__spec__.loader
        print(len(names) > 20, importlib.util.find_spec("imgaug.only_theirs"))
        try:
            import imgaug.only_theirs
        except ModuleNotFoundError as error:
            print(error.name)
    """
    assert run(code) == "True None\nimgaug.only_theirs"


def test_installing_again_changes_nothing(run):
    code = """
        import stoker.imgaug
        stoker.install("imgaug")
        finders = list(sys.meta_path)
        stoker.install("imgaug")
        import imgaug
        stoker.install("imgaug")
        print(sys.meta_path == finders, sys.modules["imgaug"] is stoker.imgaug, imgaug.__version__)
    """
    assert run(code) == "True True 0.4.0"


def test_it_is_too_late_once_the_other_is_imported(run, tmp_path):
    code = """
        import imgaug
        try:
            stoker.install("imgaug")
        except stoker.StokerError as error:
            print(error)
        assert sys.modules["imgaug"] is imgaug and importlib.util.find_spec("imgaug.only_theirs")
    """
    assert f"already imported, from {tmp_path}" in run(code)


def test_it_can_follow_a_failed_import(run):
    code = """
        try:
            import imgaug
        except AttributeError:
            stoker.install("imgaug")
        print(importlib.import_module("imgaug.dtypes").__name__)
    """
    assert run(code, BROKEN="1") == "stoker.imgaug.dtypes"


@pytest.mark.parametrize("name", ["cv2", "imgaug.augmenters", None, ["imgaug"]])
def test_an_unknown_name_is_refused(name):
    with pytest.raises(ArgumentError, match="stand in for 'imgaug', not for"):
        stoker.install(name)
