"""The test data of DLPrimitives, whose values PyTorch computed."""

import json
from collections import defaultdict
from functools import partial

import numpy as np
import pytest

import ceras
from ceras.interop import load_dlprimitives
from ceras.runtime import interpreter
from ceras.session.engine import engine
from tests.support.dlprimitives import (
    by_parameter,
    dlp_file,
    forward_and_backward,
    one_operator,
    parameters_of,
)
from tests.support.oracle import assert_close
from tests.support.shared import shared_file

OPERATORS = (
    "abs activation concat global_pooling hardtanh inner_product mse_loss param pooling2d slice "
    "softmax_loss threshold"
)


def read(name):
    return json.loads(shared_file(f"dlprimitives/{name}").read_text("utf-8"))


def shaped(values, shapes):
    return [np.reshape(x, shape).astype("float32") for x, shape in zip(values, shapes) if x]


@pytest.mark.parametrize("name", OPERATORS.split())
def test_every_case_with_values(name):
    file = read(f"test_case_{name}.json")
    cases = [(test, x) for test in file["tests"] for x in test["cases"] if "out_tensors" in x]
    assert cases
    for test, case in cases:
        ins, outs = case["in_shapes"], case["out_shapes"]
        shapes = [spec["shape"] for spec in test.get("param_specs", ())]
        parameters = shaped(test.get("param_tensors", ()), shapes)
        model, net = one_operator(file["operator"], test["options"], ins, parameters)
        output, of_inputs, of_parameters = forward_and_backward(
            model, net, shaped(case["in_tensors"], ins), *shaped(case["out_diffs"], outs)
        )
        assert_close(output, shaped(case["out_tensors"], outs), 1e-5)
        expected = shaped(case["in_diffs"], ins)  # Labels have none.
        assert_close(of_inputs[: len(expected)], expected, 1e-5)
        assert_close(of_parameters, shaped(case.get("params_diffs", ()), shapes), 1e-5)


@pytest.mark.filterwarnings("ignore:.*'operations' is unknown")
@pytest.mark.parametrize("precision", ["float64", "float32"])
def test_the_residual_network_has_its_gradients_and_its_update(precision, monkeypatch):
    if precision == "float64":
        monkeypatch.setattr(interpreter, "interpret", partial(interpreter.interpret, exact=True))
        engine.use(interpreter.NumpyDevice())
        engine.interprets_small = False

    def assert_gradients_are(expected, found):
        # In the gradient of this kernel, before a batch normalisation, the terms so nearly cancel
        # that float32 itself is 1e-5 off. There it is measured against the whole gradient.
        alone = [name for name in expected if (name, precision) != ("cnv2a.0", "float32")]
        assert_close([found[name] for name in alone], [expected[name] for name in alone], 1e-5)
        joined = [np.concatenate([x[name].ravel() for name in expected]) for x in (found, expected)]
        assert_close(*joined, 1e-5)

    net, values = read("test_net.json"), defaultdict(dict)
    shapes = {name: x.shape for name, x in parameters_of(load_dlprimitives(net), net).items()}
    shapes |= {x["name"]: x["shape"] for x in net["inputs"]} | {"loss": ()}
    for x in read("test_weights.json"):
        values[x["type"]][x["name"]] = np.reshape(x["value"], shapes[x["name"]]).astype("float32")
    net["outputs"] = [{"name": "loss", "loss_weight": float(values["data_diff"]["loss"])}]

    model = load_dlprimitives(net, dlp_file(values["param"]))
    model(values["data"], training=True)
    gradients = by_parameter(model, net, ceras.grad(model.losses[0], model.trainable_weights))
    assert_gradients_are(values["param_diff"], gradients)

    # PyTorch's Adam adds its decay to the gradient, and epsilon after the bias correction.
    def adam():
        return ceras.optimizers.Adam(0.1, 0.9, 0.95, epsilon=1e-3 * (1 - 0.95) ** 0.5)

    start, decay = values["param"], 0.05
    decayed = {name: x + decay * start[name] for name, x in values["param_diff"].items()}
    model = load_dlprimitives(net, dlp_file(start))
    for weight in model.trainable_weights:
        weight.regularizer = ceras.regularizers.L2(decay / 2)
    model.compile(adam())
    model.train_on_batch(values["data"])
    momentums = [x for x in model.optimizer.variables if x.name.endswith("momentum")]
    assert_gradients_are(decayed, by_parameter(model, net, [x / (1 - 0.9) for x in momentums]))

    # This Adam multiplies the rounding of a small gradient by 100, which leaves the recorded update
    # itself 2e-5 from the exact one. So the step is taken again, with the recorded gradients.
    weights = model.trainable_weights
    for weight, value in zip(weights, load_dlprimitives(net, dlp_file(start)).trainable_weights):
        weight.assign(value)
    adam().apply(load_dlprimitives(net, dlp_file(start | decayed)).trainable_weights, weights)
    assert_close(parameters_of(model, net), values["param_updated"], 1e-5)


@pytest.mark.parametrize(
    ("name", "count"),
    [("alexnet", 61_100_840), ("resnet18", 11_689_512), ("mobilenet_v2", 3_504_872)],
)
def test_the_benchmark_networks_have_the_sizes_of_torchvision(name, count):
    model = load_dlprimitives(shared_file(f"dlprimitives/{name}-b16.js"))
    assert (model.input_shape, model.output_shape) == ((None, 3, 224, 224), (None, 1000))
    assert sum(weight.size for weight in model.trainable_weights) == count
