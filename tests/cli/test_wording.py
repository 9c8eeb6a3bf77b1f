"""The commands speak to someone who has a terminal, and no Python object."""

from stoker.cli import main
from support import small_voc


def test_one_broken_image_is_one_sample_and_names_no_attribute(tmp_path, capsys):
    next(small_voc(tmp_path / "voc", 3).glob("JPEGImages/*")).write_bytes(b"broken")
    main(["stats", str(tmp_path / "voc")])
    assert "1 sample is left out" in capsys.readouterr().err
    main(["pack", str(tmp_path / "voc"), str(tmp_path / "pack")])
    assert "1 problem, which `stoker scan --deep` lists:" in capsys.readouterr().err
