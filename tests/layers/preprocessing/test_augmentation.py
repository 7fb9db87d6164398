from concurrent.futures import ThreadPoolExecutor

import keras
import numpy as np
import pytest

import ceras
from ceras import layers
from tests.support.layer_tables import Case, each, each_refusal
from tests.support.oracle import assert_close, assert_same_config

IMAGES = np.random.default_rng(0).uniform(0, 255, (3, 7, 9, 2)).astype("float32")
# Equal bounds leave nothing to chance, so these can be compared with Keras.
FIXED = [
    Case("RandomRotation", IMAGES, (0.07, 0.07)),
    Case("RandomRotation", IMAGES, (0.3, 0.3), "constant", "nearest", fill_value=5.0),
    Case("RandomRotation", IMAGES, (-0.1, -0.1), "wrap", data_format="channels_first"),
    Case("RandomZoom", IMAGES, (0.3, 0.3)),
    Case("RandomZoom", IMAGES, (-0.2, -0.2), (0.4, 0.4), "nearest"),
    Case("RandomTranslation", IMAGES, (0.2, 0.2), (-0.3, -0.3)),
    Case("RandomBrightness", IMAGES, (0.3, 0.3)),
    Case("RandomContrast", IMAGES, 0.0, value_range=(50, 200)),
]
RANDOM = [
    Case("RandomFlip", IMAGES, seed=1),
    Case("RandomCrop", IMAGES, 4, 5, seed=1),
    Case("RandomRotation", IMAGES, 0.2, seed=1),
    Case("RandomZoom", IMAGES, 0.2, 0.3, seed=1),
    Case("RandomTranslation", IMAGES, 0.2, 0.1, seed=1),
    Case("RandomBrightness", IMAGES, 0.2, seed=1),
    Case("RandomContrast", IMAGES, 0.4, seed=1),
]


@each(FIXED)
def test_matches_keras(case):
    assert_close(case.make()(IMAGES), case.make(keras)(IMAGES))
    assert_close(case.make()(IMAGES[0]), case.make()(IMAGES)[0])


@each(RANDOM)
def test_config_and_shape(case):
    assert_same_config(case.make(name="a"), case.make(keras, name="a"))
    case.assert_shape_matches_keras_for_any_space()
    assert case.make(dtype="mixed_float16")(IMAGES).dtype == "float16"


@each(RANDOM)
def test_compiled_draws_are_the_eager_ones_and_advance(case):
    eager, compiled = case.make(), ceras.function(case.make())
    results = [[f(IMAGES).numpy() for _ in range(3)] for f in (eager, compiled)]
    assert_close(*results)
    assert len({x.tobytes() for x in results[0]}) > 1


@each([case for case in RANDOM if case.name != "RandomCrop"])
def test_inference_changes_nothing(case):
    model = ceras.Sequential([ceras.Input(IMAGES.shape[1:]), case.make()])
    np.testing.assert_array_equal(model.predict(IMAGES, verbose=0), IMAGES)


def test_a_chain_on_opencl(request):
    def run():
        chain = ceras.Sequential([case.make() for case in RANDOM])
        return ceras.function(chain)(IMAGES).numpy()

    expected = run()
    request.getfixturevalue("opencl")
    assert_close(run(), expected)


def test_flips_are_independent_for_each_image_and_axis():
    corners = layers.RandomFlip(seed=0)(np.tile(np.arange(4).reshape(2, 2, 1), (2000, 1, 1, 1)))
    counts = np.bincount(corners.numpy()[:, 0, 0, 0].astype(int))
    assert np.all(abs(counts - 500) < 80)


def test_crops_reach_every_place_and_inference_takes_the_centre():
    image = np.arange(12.0).reshape(3, 4, 1)
    layer = layers.RandomCrop(2, 2, seed=0)
    assert {int(layer(image)[0, 0, 0]) for _ in range(60)} == {0, 1, 2, 4, 5, 6}
    assert_close(layer(image, training=False), layers.Resizing(2, 2, "bilinear", True)(image))


def test_contrast_spans_its_range():
    images = np.tile(np.array([90.0, 110.0]).reshape(1, 2, 1), (500, 1, 1, 1))
    stretch = (layers.RandomContrast((0.2, 0.5), seed=0)(images).numpy()[:, 0, 1, 0] - 100) / 10
    np.testing.assert_allclose([stretch.min(), stretch.max()], [0.8, 1.5], atol=0.02)


def test_masks_move_with_their_images():
    data = {"images": IMAGES.round(), "segmentation_masks": IMAGES.round().astype("int32")}
    result = layers.RandomRotation(0.4, interpolation="nearest")(data)
    assert result["segmentation_masks"].dtype == "int32"
    assert_close(result["images"], result["segmentation_masks"])


def test_threads_share_out_the_draws():
    def results(map_over):
        layer = layers.RandomBrightness(0.3, seed=5)
        return sorted(map_over(lambda _: float(layer(IMAGES[0]).numpy().sum()), range(64)))

    with ThreadPoolExecutor(8) as pool:
        assert results(pool.map) == results(map)


def test_a_dataset_augments_afresh_while_a_model_trains(opencl):
    layer = layers.RandomRotation(0.3)
    data = ceras.data.Dataset.from_tensors((IMAGES, np.zeros(3))).repeat(12)
    data = data.map(lambda x, y: (layer(x), y), num_parallel_calls=4).prefetch(2)
    seen = set()
    data = data.map(lambda x, y: seen.add(x.tobytes()) or (x, y))
    assert len(list(data)) == len(seen) == 12
    model = ceras.Sequential([layers.Rescaling(1 / 255), layers.Flatten(), layers.Dense(1)])
    model.compile("adam", "mse")
    model.fit(data, epochs=2, verbose=0)
    assert len(seen) == 36


@each_refusal(
    [
        (Case("RandomFlip", IMAGES, "diagonal"), "mode"),
        (Case("RandomRotation", IMAGES, 30), "from -1 to 1"),
        (Case("RandomZoom", IMAGES, (0.1, 0.2, 0.3)), "two of them"),
        (Case("RandomTranslation", IMAGES, 0.1, 0.1, "mirror"), "fill_mode"),
        (Case("RandomBrightness", IMAGES, 0.1, 255), "value_range"),
    ]
)
def test_refusals(case, message):
    case.assert_refused(message)


@pytest.mark.parametrize("size", [(7, 9), (10, 12)])
def test_a_crop_always_has_its_size(size):
    assert layers.RandomCrop(*size)(IMAGES).shape == (3, *size, 2)
