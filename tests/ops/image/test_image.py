import keras
import numpy as np
import pytest

import ceras
from ceras.ops import image
from tests.support.functions import assert_function_matches, assert_same_interface
from tests.support.oracle import assert_close, random_array

BATCH = np.random.default_rng(0).random((2, 6, 7, 3), "float32")
PLANAR, BYTES = BATCH[0].transpose(2, 0, 1), (BATCH * 255).astype("uint8")
FIRST, SAME = {"data_format": "channels_first"}, {"padding": "same"}
AFFINE = np.array(
    [[0.9, 0.33, -2.21, -0.27, 1.23, 1.42, 0, 0], [2.1, 0, 9.37, 0, 1, -8.3, 0, 0]], "f"
)
CORNERS = np.array([[0, 0], [6, 0], [0, 5], [6, 5]], "float32")
COORDINATES = random_array((2, 3, 5)) * 6


def test_interface():
    assert_same_interface(image, keras.ops.image)


@pytest.mark.parametrize(
    ("name", "inputs", "options"),
    [
        *[
            (name, [x], options)
            for name in ("rgb_to_grayscale", "rgb_to_hsv", "hsv_to_rgb")
            for x, options in [(BATCH, {}), (PLANAR, FIRST)]
        ],
        ("rgb_to_grayscale", [BYTES], {}),
        *[
            ("resize", [BATCH], {"size": size, "interpolation": method, "antialias": smooth})
            for method in ("nearest", "bilinear", "bicubic", "lanczos3", "lanczos5")
            for size, smooth in [((12, 4), True), ((4, 9), False)]
        ],
        ("resize", [BYTES], {"size": (11, 5), "interpolation": "bicubic"}),
        ("resize", [PLANAR], {"size": (3, 7), "crop_to_aspect_ratio": True, **FIRST}),
        ("resize", [BATCH], {"size": (3, 6), "pad_to_aspect_ratio": True, "fill_value": 2.0}),
        *[
            ("map_coordinates", [(4, 3), COORDINATES], {"order": order, "fill_mode": mode})
            for order, mode in [(1, "nearest"), (1, "wrap"), (0, "reflect"), (1, "mirror")]
        ],
        ("map_coordinates", [(9, 9), COORDINATES], {"order": 1, "fill_value": 2}),
        ("affine_transform", [BATCH], {"transform": AFFINE, "fill_mode": "reflect"}),
        ("affine_transform", [BYTES], {"transform": AFFINE, "fill_value": 9}),
        (
            "affine_transform",
            [PLANAR],
            {"transform": AFFINE[0], "interpolation": "nearest", **FIRST},
        ),
        (
            "perspective_transform",
            [BATCH, CORNERS, CORNERS + random_array((4, 2))],
            {"fill_value": 2},
        ),
        ("gaussian_blur", [BATCH], {"kernel_size": (3, 4), "sigma": (0.7, 2.0)}),
        ("gaussian_blur", [PLANAR], FIRST),
        ("sobel_edges", [BATCH], {}),
        ("sobel_edges", [PLANAR[None]], FIRST),
        ("ssim", [BATCH, BATCH**2], {"filter_size": 4, "max_val": 2.0, "k1": 0.1}),
        ("ssim", [PLANAR, PLANAR**2], {"filter_size": 3, "filter_sigma": 0.8, **FIRST}),
        (
            "pad_images",
            [BATCH],
            {"top_padding": 1, "target_height": 9, "right_padding": 2, "target_width": 12},
        ),
        (
            "crop_images",
            [PLANAR],
            {
                "top_cropping": 1,
                "bottom_cropping": 2,
                "right_cropping": 2,
                "target_width": 4,
                **FIRST,
            },
        ),
        ("extract_patches", [BATCH], {"size": (2, 3)}),
        (
            "extract_patches",
            [PLANAR],
            {"size": 2, "strides": 1, "dilation_rate": 2, **SAME, **FIRST},
        ),
        ("extract_patches_3d", [BATCH], {"size": 2, "strides": (1, 2, 3)}),
        ("reconstruct_patches", [(2, 3, 2, 12)], {"size": (2, 3)}),
        (
            "reconstruct_patches",
            [(2, 3, 2, 9)],
            {"size": 3, "strides": 2, "output_size": (5, 4), **SAME},
        ),
        (
            "reconstruct_patches",
            [(8, 2, 3, 2)],
            {"size": (2, 2, 2), "strides": 1, "reduction": "sum", **FIRST},
        ),
    ],
)
def test_matches_keras(name, inputs, options):
    assert_function_matches(lambda k, *x: getattr(k.ops.image, name)(*x, **options), *inputs)


@pytest.mark.parametrize("antialias", [True, False])
def test_scale_and_translate(antialias):
    def call(k, x, *moves):
        moves = moves or ([0.7, 1.6], [1.3, -0.6])
        return k.ops.image.scale_and_translate(x, (2, 7, 9, 3), *moves, (1, 2), "cubic", antialias)

    assert_function_matches(call, BATCH)
    assert_function_matches(call, BATCH, np.array([0.7, 1.6], "f"), np.array([1.3, -0.6], "f"))


def test_target_sizes_stay_known_for_inputs_of_unknown_size():
    x = ceras.KerasTensor((None, None, None, 3))
    assert image.resize(x, (4, 5), antialias=True).shape == (None, 4, 5, 3)
    assert image.resize(x, (4, 5), "nearest").shape == (None, 4, 5, 3)
    assert image.crop_images(x, 1, 1, target_height=4, target_width=5).shape == (None, 4, 5, 3)


def test_affine_transform_divides_by_its_projective_row():
    columns = np.broadcast_to(np.arange(7.0)[:, None], (6, 7, 1))
    warped = image.affine_transform(columns, [1, 0, 0, 0, 1, 0, 0.1, 0])
    assert_close(warped, columns / (0.1 * columns + 1))


def test_elastic_transform():
    places = np.stack(np.indices((24, 24)), -1).astype("float32")
    assert_close(image.elastic_transform(places, alpha=0.0), places)
    ours, theirs = (
        np.array(k.ops.image.elastic_transform(places, 1.0, 1.0, seed=1) - places)[3:-3, 3:-3]
        for k in (ceras, keras)
    )
    assert ours.std() == pytest.approx(theirs.std(), rel=0.25)
    assert abs(np.corrcoef(ours.reshape(-1, 2).T)[0, 1]) < 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: image.resize(BATCH[0, 0], (2, 2)), "channel axis"),
        (lambda: image.resize(BATCH, (0, 2)), "positive"),
        (lambda: image.resize(BATCH, (2, 2), "box"), "lanczos3"),
        (lambda: image.rgb_to_hsv(BYTES), "Divide by 255"),
        (lambda: image.rgb_to_grayscale(PLANAR), "data_format"),
        (lambda: image.affine_transform(BATCH, np.ones(6)), r"\(8,\)"),
        (lambda: image.pad_images(BATCH, 1, 1), "exactly two"),
        (lambda: image.crop_images(BATCH, 3, 3, target_height=5, target_width=2), "negative"),
        (lambda: image.reconstruct_patches(BATCH, 2), "cannot come from"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()
