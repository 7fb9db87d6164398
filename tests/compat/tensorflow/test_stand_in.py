"""The stand-in against TensorFlow 2.12, whose answers `tools/record_tensorflow.py` records."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from ceras.compat.tensorflow.namespace import NAMES, unchanged
from tests.compat.test_aliases import run

FOLDER = Path(__file__).parent
VALUES, SIGNATURES = (
    json.loads((FOLDER / f"{kind}.json").read_text("utf-8")) for kind in ("values", "signatures")
)
REFUSED_BY_BOTH = {
    "tf.ensure_shape(x, [3, None])": "was declared to have shape",
    "tf.split(x, [1, 1], 1)": "must add up to 3",
    "tf.nn.conv2d_transpose(batch[:, :2, :2, :1], kernel, [1, 9, 9, 2], 2)": "`output_shape`",
    "tf.image.crop_to_bounding_box(pixels, 3, 2, 2, 1)": "leaves an image",
    'tf.io.decode_image(tf.io.read_file("lines.txt"))': "Could not decode",
}


@pytest.fixture(scope="module")
def answers():
    result = run(FOLDER, "answer.py", *NAMES, CERAS_DEVICE="numpy")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def assert_same(found, expected):
    if isinstance(expected, dict):
        assert list(found) == list(expected)
        assert_same([*found.values()], [*expected.values()])
    elif expected and expected[0] in ("float16", "float32"):
        assert found[:2] == expected[:2]
        scale = min(np.nanmax(np.abs(expected[2]), initial=0), 1)
        np.testing.assert_allclose(found[2], expected[2], rtol=1e-5, atol=1e-6 * scale)
    elif expected and not isinstance(expected[0], str):
        assert isinstance(found, list), found
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    else:
        assert found == expected


@pytest.mark.parametrize("case", VALUES)
def test_values(answers, case):
    found, expected = answers["values"][case], VALUES[case]
    if case in REFUSED_BY_BOTH:
        assert "error" in expected and REFUSED_BY_BOTH[case] in found["error"]
    else:
        assert "error" not in (expected or ()) and "error" not in (found or ()), (found, expected)
        assert_same(found, expected)


def test_every_case_is_recorded(answers):
    assert list(answers["values"]) == list(VALUES) and set(SIGNATURES) == set(NAMES)


def test_every_name_is_tensorflows():
    def in_version_1(path):
        return SIGNATURES.get(path.replace("tf.", "tf.compat.v1.", 1), False) is not False

    absent = [path for path, found in SIGNATURES.items() if found is False]
    assert [x for x in absent if not in_version_1(x) and not x.startswith("tf.python.")] == []


def test_arguments_have_tensorflows_names_order_and_defaults(answers):
    different = {}
    for path, expected in SIGNATURES.items():
        found = answers["signatures"][path]
        if isinstance(expected, str) and isinstance(found, str) and "**" not in found + expected:
            # A stateless function shares its twin's adapter, and refuses the default of its seed.
            ours, theirs = (
                (text.replace("seed=None", "seed") if "stateless" in path else text).split()
                for text in (found, expected.replace(":", ""))
            )
            by_position = [x for x in ours if x[0] != ":"]
            by_name = {x[1:] for x in ours if x[0] == ":"}
            if by_position != theirs[: len(by_position)] or not by_name <= set(theirs):
                different[path] = found, expected
    assert different == {}


def test_every_function_has_a_case():
    files = "expressions.txt", "programs.py", "test_differences.py"
    text = "".join((FOLDER / name).read_text("utf-8") for name in files)
    used = {id(NAMES[path]) for path in re.findall(r"tf(?:\.\w+)+", text) if path in NAMES}
    unused = {
        path
        for path, value in NAMES.items()
        if getattr(value, "__qualname__", None) == path
        and id(value) not in used
        and getattr(value, "__wrapped__", None) is not unchanged
        and not re.match(r"tf\.image\.(stateless_)?random_", path)  # `augmentations` has them.
    }
    assert unused == set()
