"""`multicore.Pool`, `augment_batches` and the classes that came before them."""

import itertools
import multiprocessing
import threading
import time

import numpy as np
import pytest

import stoker
import stoker.imgaug as ia
import stoker.imgaug.augmenters as iaa
from stoker.imgaug import multicore
from support import noise


def batches(count, side=16):
    for number in range(count):
        points = [ia.KeypointsOnImage([ia.Keypoint(3, 4)], (side, side, 3))] * 2
        yield ia.Batch(noise(2, side, side, 3, seed=number), keypoints=points, data=number)


def digest(results):
    return [(batch.data, batch.images_aug.tobytes(), repr(batch.keypoints_aug)) for batch in results]


def jitter(images, random_state, parents, hooks):
    return iaa.Add(seed=1)(images=images // random_state.integers(1, 9, dtype="uint8"))


def native():
    return iaa.Sequential([iaa.Affine(seed=2), iaa.Dropout(0.2)])


def with_python():
    return iaa.Sequential([iaa.Affine(seed=2), iaa.Lambda(jitter)])


both_kinds = pytest.mark.parametrize("make", [native, with_python])
METHODS = {
    "map": lambda pool, given: pool.map_batches(list(given), chunksize=3),
    "async": lambda pool, given: pool.map_batches_async(list(given)).get(60),
    "imap": lambda pool, given: list(pool.imap_batches(given, chunksize=32, output_buffer_size=2)),
    "unordered": lambda pool, given: sorted(pool.imap_batches_unordered(given), key=lambda batch: batch.data),
}
every_method = pytest.mark.parametrize("method", METHODS.values(), ids=list(METHODS))


@both_kinds
@every_method
@pytest.mark.parametrize("processes", [None, 1, 3, -4])
def test_a_seed_and_the_running_number_decide(make, method, processes):
    expected = digest(make().pool(2, seed=5).map_batches(list(batches(30, 64))))
    with multicore.Pool(make(), processes, maxtasksperchild=2, seed=5) as pool:
        source = batches(30, 64)
        assert digest(method(pool, itertools.islice(source, 11)) + method(pool, source)) == expected


@both_kinds
def test_batches_and_unseeded_pools_differ(make):
    same = [next(batches(1))] * 5
    results = digest(make().pool().map_batches(same) + make().pool().map_batches(same))
    assert len(set(results)) == 10
    assert len(set(digest(make().to_deterministic().pool().map_batches(same)))) == 1
    assert same[0].images_aug is None


@both_kinds
@every_method
def test_unnormalized_batches_keep_their_forms(make, method):
    given = [ia.UnnormalizedBatch([noise(8, 8)], bounding_boxes=[(1, 2, 3, 4)], data=0)]
    (result,) = method(make().pool(), given)
    assert (result.images_aug[0].shape, type(result.bounding_boxes_aug[0])) == ((8, 8), tuple)


@both_kinds
def test_a_generator_may_reuse_its_buffer(make):
    def reusing():
        batch = ia.Batch(np.zeros((1, 8, 8, 3), np.uint8))
        for batch.data in range(50):
            batch.images_unaug[...] = batch.data
            yield batch

    assert all((batch.images_unaug == batch.data).all() for batch in list(make().pool().imap_batches(reusing())))


@both_kinds
@pytest.mark.parametrize("ahead", [1, 5, None])
def test_reading_ahead_is_bounded_and_a_break_ends_it(make, ahead):
    read, pool, before = [], make().pool(seed=1), set(threading.enumerate())

    def endless():
        for number in itertools.count():
            read.append(number)
            yield next(batches(1))

    for number, _ in enumerate(pool.imap_batches(endless(), output_buffer_size=ahead)):
        time.sleep(0.01)
        assert len(read) <= number + (ahead or 512)
        if number == 6:
            break
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()
    assert (
        digest(pool.map_batches(list(batches(1)))) == digest(make().pool(seed=1).map_batches(list(batches(1)) * 8))[7:]
    )


@both_kinds
def test_a_blocked_generator_holds_up_neither_a_result_nor_a_break(make):
    release = threading.Event()

    def stuck():
        yield from batches(1)
        release.wait(100)

    results = make().pool().imap_batches(stuck(), chunksize=8)
    assert next(results).data == 0
    results.close()
    release.set()


@pytest.mark.parametrize("frozen", [False, True])
def test_code_that_draws_from_its_own_attribute(frozen):
    class Own(iaa.Augmenter):
        def _augment_images(self, images, random_state, parents, hooks):
            time.sleep(0.001)
            return images * 0 + self.random_state.integers(0, 200, dtype="uint8")

    augmenter, same = Own(seed=3).to_deterministic() if frozen else Own(seed=3), [next(batches(1))] * 12
    first, second = (digest(augmenter.pool(count, seed=1).map_batches(same)) for count in (1, 4))
    assert first == second
    assert (len(set(first)) == 1) == frozen


def test_callbacks_overlap():
    barrier = threading.Barrier(3, timeout=30)
    meeting = iaa.Lambda(lambda images, *_: barrier.wait() * 0 + images)
    assert len(meeting.pool(3).map_batches(list(batches(6)), chunksize=6)) == 6


class Oops(Exception):
    pass


def failing():
    yield from batches(3)
    raise Oops


@both_kinds
@pytest.mark.parametrize("name", ["imap_batches", "imap_batches_unordered"])
def test_the_generators_error_follows_its_batches(make, name):
    results = getattr(make().pool(), name)(failing())
    assert {next(results).data for _ in range(3)} == {0, 1, 2}
    with pytest.raises(Oops):
        next(results)


@every_method
def test_other_errors_keep_their_type(method):
    with pytest.raises(Oops):
        method(iaa.Lambda(lambda *_: list(failing())).pool(), batches(9))
    with pytest.raises(ValueError, match=r"AddToHueAndSaturation: .* 3 channels, not 1"):
        method(iaa.AddToHueAndSaturation().pool(), [*batches(40, 64), ia.Batch(noise(1, 4, 4, 1))])
    with pytest.raises(TypeError, match="must be a Batch"):
        method(native().pool(), [noise(1, 4, 4, 1)])


def test_callbacks_timeouts_and_terminate():
    release, seen = threading.Event(), []
    pool = iaa.Lambda(lambda images, *_: images * release.wait(100)).pool()
    waiting = pool.map_batches_async(list(batches(9)), error_callback=seen.append)
    with pytest.raises(multiprocessing.TimeoutError):
        waiting.get(0.01)
    pool.terminate()
    release.set()
    assert (waiting.successful(), type(seen[0])) == (False, stoker.errors.StateError)
    with pool:
        pool.map_batches_async(list(batches(2)), callback=seen.append)
    assert len(seen[1]) == 2


def test_a_subclass_worker_gets_a_copy():
    class Marking(multicore.Pool):
        @classmethod
        def _worker(cls, batch_idx, batch):
            batch.images_unaug[...] = batch_idx
            return multicore.Pool._worker(batch_idx, batch)

    given = list(batches(3))
    assert [batch.images_aug.max() for batch in Marking(iaa.Add(1)).map_batches(given)] == [1, 2, 3]
    np.testing.assert_array_equal(given[0].images_unaug, noise(2, 16, 16, 3))


@pytest.mark.parametrize("background", [False, True])
def test_augment_batches(background):
    given = list(batches(5))
    results = list(iaa.Fliplr().augment_batches(given, background=background))
    assert [(batch.data, batch.keypoints_aug[0][0].x) for batch in results] == [(n, 13) for n in range(5)]
    assert given[0].images_aug is None
    with pytest.warns(ia.DeprecationWarning):
        bare = list(
            iaa.Fliplr().augment_batches([given[0].images_unaug, given[0].keypoints_unaug, []], None, background)
        )
    assert (bare[0].shape, bare[1][0][0].x, bare[2]) == ((2, 16, 16, 3), 13, [])


@pytest.mark.filterwarnings("ignore::stoker.imgaug.DeprecationWarning")
def test_the_old_background_classes():
    loader = multicore.BatchLoader(lambda: batches(4), queue_size=2, nb_workers=2)
    augmenter = multicore.BackgroundAugmenter(loader, iaa.Fliplr())
    assert sorted(batch.data for batch in iter(augmenter.get_batch, None)) == [0, 0, 1, 1, 2, 2, 3, 3]
    assert augmenter.all_finished()
    loader.terminate()
    with pytest.raises(Oops):
        list(iter(multicore.BackgroundAugmenter(multicore.BatchLoader(failing), iaa.Fliplr()).get_batch, None))


@pytest.mark.parametrize("arguments", [{"processes": 0}, {"processes": 1.5}, {"maxtasksperchild": 0}, {"seed": "x"}])
def test_wrong_arguments(arguments):
    with pytest.raises(ValueError, match=next(iter(arguments))):
        native().pool(**arguments)
