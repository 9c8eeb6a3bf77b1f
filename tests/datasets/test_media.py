"""`Image`, `Audio`, `Json` and translations, and the folders that hold pictures and clips."""

import io
import pickle

import numpy as np
import PIL.Image
import PIL.ImageFile
import pytest
import soundfile
import torch

import stoker
from schemas import form, peer
from stoker import datasets as ours
from stoker.datasets import Audio, Dataset, Features, Image, Json, List, load_dataset
from stoker.errors import ArgumentError, DataError, NotFoundError

PIXELS = np.random.default_rng(0).integers(0, 256, (10, 14, 4), np.uint8)


def picture(mode="RGB", format="PNG", **options):
    image = (
        PIL.Image.fromarray(PIXELS[..., 0].astype(np.uint16) * 200)
        if mode == "I;16"
        else PIL.Image.fromarray(PIXELS).convert(mode)
    )
    image.save(content := io.BytesIO(), format, **options)
    return content.getvalue()


def turned():
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    return exif


def image_facts(image):
    return image.mode, image.size, image.format, type(image), image.getpalette(), image.tobytes(), dict(image.getexif())


PICTURES = [picture(mode) for mode in ("RGB", "L", "RGBA", "P", "1", "LA", "I;16")]
PICTURES += [picture(mode, "JPEG") for mode in ("RGB", "L", "CMYK")]
PICTURES += [picture("RGB", format, exif=turned()) for format in ("JPEG", "PNG")]
PICTURES += [picture("RGB", "JPEG", progressive=True), picture("RGB", "WEBP"), picture("L", transparency=3), None]


@pytest.mark.parametrize("mode", [None, "RGB"])
def test_images_read_as_in_datasets(mode):
    own, theirs = (
        each.Dataset.from_dict({"image": PICTURES}, each.Features(image=each.Image(mode))) for each in (ours, peer())
    )
    for row, batched in enumerate(own[:-1]["image"]):
        assert image_facts(own[row]["image"]) == image_facts(batched) == image_facts(theirs[row]["image"]), row
    assert own[-1] == {"image": None}
    for format in ("numpy", "torch"):
        for key in (0, 1, 2, 3, 8, 10, [0, 7], [0, 1]):
            assert form(own.with_format(format)[key]) == form(theirs.with_format(format)[key]), (format, key)
    assert own.to_dict() == theirs.to_dict()
    assert own.with_format("pandas")[:1]["image"][0].size == (14, 10)
    assert own.to_pandas()["image"][0]["bytes"] == PICTURES[0]


def test_a_decoded_image_is_the_users(monkeypatch):
    monkeypatch.setattr("stoker.datasets._values._coding._SHARED_FROM_SECONDS", 0)
    dataset = Dataset.from_dict({"image": [picture("RGB", "JPEG")] * 4}, {"image": Image()})
    assert [row["n"] for row in dataset.repeat(5).add_column("n", range(20))] == list(range(20))
    image = dataset[:]["image"][3]
    image.load()[0, 0] = (1, 2, 3)
    image.thumbnail((14, 10))
    assert pickle.loads(pickle.dumps(image)).getpixel((0, 0)) == (1, 2, 3) != dataset[3]["image"].getpixel((0, 0))
    assert dataset.with_format("numpy")[0]["image"].flags.writeable


def test_map_keeps_a_file_unless_its_pixels_changed():
    def shrink(row):
        if row["n"]:
            row["image"].thumbnail((7, 7))
        row["width"] = row["image"].width
        return row

    content = picture("RGB", "JPEG")
    dataset = Dataset.from_dict({"image": [content] * 2, "n": [0, 1]}).cast_column("image", Image()).map(shrink)
    assert dataset.features["image"] == Image()
    assert dataset.to_dict()["image"][0]["bytes"] == content
    assert (dataset[1]["image"].size, dataset["width"][:]) == ((7, 5), [14, 7])
    floats = dataset.map(lambda row: {"image": np.asarray(row["image"], np.float32), "grey": row["image"].convert("L")})
    assert (floats.features["image"], floats.features["grey"]) == (List(List(List(ours.Value("float32")))), Image())


def test_images_are_written_in_any_form(tmp_path):
    (path := tmp_path / "a.png").write_bytes(picture())
    expected = np.asarray(PIL.Image.open(path))
    forms = [
        path,
        str(path),
        picture(),
        {"path": str(path)},
        PIL.Image.open(path),
        expected,
        expected.tolist(),
        torch.tensor(expected),
    ]
    features = Features(one=Image(), several={"all": List(Image())})
    Dataset.from_dict({"one": forms, "several": [{"all": forms}] * 8}, features).save_to_disk(tmp_path / "saved")
    path.unlink()
    for library in (ours, peer()):
        saved = library.load_from_disk(str(tmp_path / "saved")).with_format("numpy")
        assert np.array_equal(saved[:]["one"], [expected] * 8)
        assert np.array_equal(saved[0]["several"]["all"], [expected] * 8)
    assert Dataset.from_list([{"mask": PIL.Image.fromarray(PIXELS).convert("P")}])[0]["mask"].mode == "P"
    for wrong in (expected + 0.5, expected.astype(int) + 1000, 3):
        with pytest.raises(ArgumentError, match='column "one": an Image takes'):
            Dataset.from_dict({"one": [wrong]}, {"one": Image()})


def test_a_broken_image_is_named(tmp_path, monkeypatch):
    PIL.Image.effect_noise((200, 200), 64).save(whole := io.BytesIO(), "JPEG")
    files = [
        {"bytes": b"text", "path": "a.jpg"},
        {"bytes": whole.getvalue()[:4000], "path": "b.jpg"},
        str(tmp_path / "c.jpg"),
    ]
    dataset = Dataset.from_dict({"image": files}, {"image": Image()})
    with pytest.raises(PIL.UnidentifiedImageError, match=r"a\.jpg: it is not an image"):
        dataset[0]
    with pytest.raises(DataError, match=r"b\.jpg: image file is truncated"):
        dataset[1]
    with pytest.raises(NotFoundError, match=r"c\.jpg"):
        dataset[2]
    monkeypatch.setattr(PIL.ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert dataset[1]["image"].size == (200, 200)


@pytest.mark.parametrize("format", ["WAV", "FLAC", "MP3", "OGG"])
def test_clips_decode_and_resample(tmp_path, format):
    stereo = np.sin(np.arange(8000)[:, None] * [0.05, 0.11]) / 2
    soundfile.write(path := tmp_path / "clip", stereo, 32000, format=format)
    expected = soundfile.read(path, dtype="float32")[0]
    dataset = Dataset.from_dict({"audio": [str(path)]}).cast_column("audio", Audio())
    clip = dataset[0]["audio"]
    assert (clip["path"], clip["sampling_rate"], clip.metadata[1:]) == (str(path), 32000, (32000, 2, 0.25))
    np.testing.assert_allclose(clip["array"], expected.mean(axis=1), atol=1e-4)
    np.testing.assert_allclose(clip.get_all_samples().data, expected.T, atol=1e-4)
    np.testing.assert_allclose(clip.get_samples_played_in_range(0.1, 0.2).data, expected.T[:, 3200:6400], atol=1e-4)
    slower = dataset.cast_column("audio", Audio(16000, num_channels=1)).with_format("torch")[:]["audio"][0]
    assert (slower["sampling_rate"], slower.get_all_samples().data.shape) == (16000, (1, 4000))
    assert np.array_equal(pickle.loads(pickle.dumps(slower))["array"], stoker.audio.load(path, 16000)[0])
    assert dataset.cast_column("audio", Audio(decode=False))[0]["audio"] == {"bytes": None, "path": str(path)}


def test_samples_are_stored_without_loss(tmp_path):
    samples = np.random.default_rng(0).uniform(-1, 1, (2, 500)).astype(np.float32)
    clips = [{"array": samples[0], "sampling_rate": 8000}, {"array": samples, "sampling_rate": 8000, "path": None}]
    dataset = Dataset.from_dict({"audio": clips}, {"audio": Audio()}).map(lambda row: {"again": row["audio"]})
    assert np.array_equal(dataset[0]["again"]["array"], samples[0])
    assert np.array_equal(soundfile.read(io.BytesIO(dataset.to_dict()["audio"][1]["bytes"]))[0].T, samples)
    assert np.array_equal(
        Dataset.from_list(clips[:1]).map(lambda row: {"a": dict(row)}).cast_column("a", Audio())[0]["a"]["array"],
        samples[0],
    )
    dataset.cast_column("audio", Audio(16000)).save_to_disk(tmp_path)
    assert peer().load_from_disk(str(tmp_path)).features["audio"] == peer().Audio(16000)
    with pytest.raises(ArgumentError, match=r"not float32 of the shape \(500, 2\)"):
        Dataset.from_dict({"audio": [{"array": samples.T, "sampling_rate": 8000}]}, {"audio": Audio()})
    with pytest.raises(DataError, match=r"x\.wav: "):
        Dataset.from_dict({"audio": [{"bytes": b"text", "path": "x.wav"}]}, {"audio": Audio()})[0]["audio"]["array"]


def test_json_and_translations_as_in_datasets(tmp_path):
    columns = {
        "json": [{"a": [1, 2]}, "text", None],
        "calls": [[{"a": 1}, {"b": "x"}], [], None],
        "pair": [{"en": "yes", "de": "ja"}] * 3,
        "some": [{"en": ["yes", "aye"], "de": "ja"}, {"de": "nein"}, {"en": "no"}],
    }

    def made(library):
        features = {
            "json": library.Json(),
            "calls": library.List(library.Json()),
            "pair": library.Translation(["en", "de"]),
        }
        features["some"] = library.TranslationVariableLanguages(["en", "de"])
        return library.Dataset.from_dict(columns, library.Features(features))

    own, theirs = made(ours), made(peer())
    assert form(own[:]) == form(theirs[:]) == form(own.to_dict())
    assert form(own.with_format("numpy")[0]["json"]) == form(theirs.with_format("numpy")[0]["json"])
    assert own.flatten().features == Features(theirs.features.flatten()) == own.features.flatten()
    assert own.flatten()["pair.en"] == ["yes"] * 3
    own.save_to_disk(tmp_path / "own")
    assert peer().load_from_disk(tmp_path / "own").features == theirs.features
    assert ours.Dataset(theirs.data.table).features == own.features == Features(theirs.features)
    assert own.cast_column("json", Json(decode=False))[0]["json"] == '{"a":[1,2]}'
    with pytest.raises(ArgumentError, match="'fr' is not one of the languages"):
        own.add_item({"some": {"fr": "oui"}})


def test_mixed_values_become_json_when_asked():
    rows = [{"a": 0, "b": [{"x": 0}, {"y": 0}], "c": {"x": 1}}, {"a": {"x": "y"}, "b": [], "c": {"x": 2}}]
    own, theirs = (library.Dataset.from_list(rows, on_mixed_types="use_json") for library in (ours, peer()))
    assert (own.to_list(), own.features) == (rows, Features(theirs.features))
    assert Dataset.from_dict({"c": [{"x": 1}]}).cast_column("c", Json()).cast_column("c", {"x": ours.Value("int8")})[
        0
    ] == {"c": {"x": 1}}


def write_folder(folder, names, **texts):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(picture())
    for name, text in texts.items():
        (folder / name).write_text(text)


@pytest.mark.parametrize(
    ("names", "texts", "options"),
    [
        (["dog/1.png", "cat/2.PNG", "cat/1.png"], {"cat/notes.txt": ""}, {}),
        (["train/dog/1.png", "train/cat/1.png", "test/dog/1.png"], {}, {}),
        (["dog/1.png", "cat/1.png"], {}, {"drop_labels": True}),
        (["a.png", "b.png"], {}, {}),
        (["train/a.png", "train/x/b.png"], {"train/metadata.csv": "n,file_name\n1,x/b.png\n2,a.png\n"}, {}),
        (
            ["a.png", "b.png"],
            {"metadata.jsonl": '{"file_names": ["a.png"], "mask_file_name": "b.png", "box": [1.5]}'},
            {},
        ),
    ],
)
def test_image_folders_read_as_in_datasets(tmp_path, names, texts, options):
    write_folder(tmp_path / "set", names, **texts)
    own = load_dataset("imagefolder", data_dir=tmp_path / "set", **options)
    theirs = peer().load_dataset(
        "imagefolder", data_dir=str(tmp_path / "set"), cache_dir=str(tmp_path / "cache"), **options
    )
    assert list(own) == list(theirs)
    for split, dataset in theirs.items():
        assert (own[split].to_dict(), own[split].features) == (dataset.to_dict(), Features(dataset.features))


def test_a_class_called_train_is_no_split(tmp_path):
    write_folder(tmp_path, ["train/1.png", "bus/1.png", "car/test_1.png"])
    assert load_dataset(tmp_path)["train"].features["label"].names == ["bus", "car", "train"]


def test_one_list_of_clips_serves_all_splits(tmp_path):
    for name in ("train/007.wav", "test/b.flac"):
        (tmp_path / name).parent.mkdir()
        soundfile.write(tmp_path / name, np.zeros(80), 8000)
    (tmp_path / "metadata.csv").write_text("file_name,text\ntest/b.flac,b\ntrain\\007.wav,a\n")
    loaded = load_dataset("audiofolder", data_dir=tmp_path).cast_column("audio", Audio(16000))
    assert {split: [(len(row["audio"]["array"]), row["text"]) for row in rows] for split, rows in loaded.items()} == {
        "train": [(160, "a")],
        "test": [(160, "b")],
    }
    (tmp_path / "metadata.csv").write_text("file_name\n../other.wav\n")
    with pytest.raises(DataError, match=r"metadata\.csv: row 0: '\.\./other\.wav' must be a path below"):
        load_dataset("audiofolder", data_dir=tmp_path)


@pytest.mark.parametrize("feature", [Json(), ours.Array2D((1, 2), "int8")])
def test_nested_extension_types_come_back_from_parquet(feature, tmp_path):
    features = Features({"list": List(feature), "dict": {"member": feature}})
    columns = {"list": [[[[1, 2]]]], "dict": [{"member": [[3, 4]]}]}
    Dataset.from_dict(columns, features).to_parquet(tmp_path / "rows.parquet")
    loaded = Dataset.from_parquet(tmp_path / "rows.parquet")
    assert (loaded.features, loaded.to_dict()) == (features, columns)
    assert Features.from_arrow_schema(features.arrow_schema) == features


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
def test_a_photograph_that_pillow_opened_reads_upright(format, tmp_path):
    (path := tmp_path / "photograph").write_bytes(picture(format=format, exif=turned()))
    with PIL.Image.open(path) as opened:
        own, theirs = (library.Dataset.from_dict({"image": [opened]})[0]["image"] for library in (ours, peer()))
    assert (own.size, own.tobytes()) == ((10, 14), theirs.tobytes())


def test_to_pandas_decodes_json():
    values = [{"a": 1}, [2, "b"]]
    for library in (ours, peer()):
        dataset = library.Dataset.from_dict({"value": values}, library.Features({"value": library.Json()}))
        assert dataset.to_pandas()["value"].tolist() == values


@pytest.mark.parametrize("options", [{}, {"batched": True, "batch_size": 1}, {"num_proc": 2}])
@pytest.mark.parametrize("order", [[0, 1, 2, 3], [3, 2, 1, 0], [2, 0, 0, 2], [0, 1, 3, 3]])
def test_map_keeps_the_messages_of_a_chat_as_they_are(order, options):
    kinds = [{"role": "user", "content": "12"}, {"role": "user", "content": [{"text": "a"}]}]
    kinds += [{"role": "assistant", "content": "b", "calls": [1]}, {"role": "tool"}]
    messages = [[kinds[place]] for place in order]
    chats = Dataset.from_dict({"messages": messages}, Features({"messages": List(Json())}))
    assert chats.map(lambda row: {"prompt": row["messages"]}, **options)["prompt"] == messages


def test_map_mixes_types_across_rows_when_asked():
    values = ["12", None, 3, "true"]
    numbered = Dataset.from_dict({"place": range(4)})
    assert numbered.map(lambda row: {"value": values[row["place"]]}, on_mixed_types="use_json")["value"] == values


@pytest.mark.parametrize("tries", [True, False])
def test_map_keeps_the_json_of_rows_that_it_does_not_touch(tries):
    values = [{"a": 1}, {"b": "12"}, [2], {"a": 3}]
    dataset = Dataset.from_dict({"value": values}, Features({"value": Json()}))
    mapped = dataset.map(lambda row, at: {"read": at == 1 and bool(row["value"])}, True, try_original_type=tries)
    assert mapped["value"] == values
