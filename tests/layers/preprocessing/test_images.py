import keras
import numpy as np
import pytest

import ceras
from tests.support.layer_tables import Case, each, each_refusal
from tests.support.oracle import assert_close, random_array

IMAGES = (2, 7, 9, 3)
CASES = [
    Case("Resizing", IMAGES, 5, 12),
    Case("Resizing", IMAGES, 4, 4, "nearest", crop_to_aspect_ratio=True),
    Case("Resizing", IMAGES, 4, 4, antialias=True, data_format="channels_first"),
    Case("CenterCrop", IMAGES, 4, 6),
    Case("CenterCrop", IMAGES, 10, 6),
    Case("CenterCrop", IMAGES, 4, 2, data_format="channels_first"),
]


@each(CASES)
def test_matches_keras(case):
    case.assert_matches_keras()
    case.assert_shape_matches_keras_for_any_space()


@pytest.mark.parametrize("name", ["Resizing", "CenterCrop"])
def test_one_image_of_bytes(name):
    image = np.random.default_rng(0).integers(0, 256, IMAGES[1:], "uint8")
    ours, theirs = (getattr(k.layers, name)(5, 5)(image) for k in (ceras, keras))
    assert ours.dtype == theirs.dtype
    assert_close(ours, theirs)


def test_masks_in_a_dict_keep_their_classes():
    masks = np.arange(63, dtype="int32").reshape(1, 7, 9, 1) % 2 * 7
    data = {"images": random_array((1, 7, 9, 3)), "segmentation_masks": masks, "labels": [3]}
    result = ceras.layers.Resizing(5, 4)(data)
    assert set(result["segmentation_masks"].numpy().ravel()) == {0, 7}
    assert (result["images"].shape, result["labels"]) == ((1, 5, 4, 3), [3])


@each_refusal(
    [
        (Case("Resizing", (7, 9), 4, 4), "channel axis"),
        (Case("Resizing", IMAGES, 4, 4, "box"), "interpolation"),
        (Case("CenterCrop", IMAGES, 0, 4), "height"),
        (
            Case(
                "CenterCrop",
                {"images": IMAGES, "bounding_boxes": IMAGES},
                4,
                4,
                bounding_box_format="xyxy",
            ),
            "does not move",
        ),
        (Case("CenterCrop", {"pixels": np.ones(IMAGES)}, 4, 4), 'needs "images"'),
    ]
)
def test_refusals(case, message):
    case.assert_refused(message)


@pytest.mark.parametrize("size", [(2, 3), (4, 2), (7, 9)])
def test_resizing_by_area(size, opencl):
    images = np.random.default_rng(0).random((2, 5, 6, 3), "float32")
    fine = images.repeat(size[0], 1).repeat(size[1], 2).reshape(2, size[0], 5, size[1], 6, 3)
    layer = ceras.layers.Resizing(*size, "area")
    assert_close(layer(images), fine.mean((2, 4)))
    assert layer(ceras.Input((None, None, 3))).shape == (None, *size, 3)
