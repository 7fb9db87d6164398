"""Comparisons with real Keras, which runs on JAX."""

import inspect
import json

import jax
import keras
import numpy as np

import ceras
from ceras.common import tree
from tests.support.closeness import assert_close, assert_gradients_close


def assert_same_signature(ours, theirs, omitted=()):
    """Equal parameter names, order and defaults, apart from the `omitted` ones of Keras."""

    def outline(function):
        target = function.__init__ if inspect.isclass(function) else function
        return [
            (p.name, p.default if isinstance(p.default, (int, float, str, tuple)) else None)
            for p in inspect.signature(target).parameters.values()
            if p.kind != p.VAR_KEYWORD and p.name not in omitted
        ]

    assert outline(ours) == outline(theirs)


def assert_same_config(ours, theirs, omitted=()):
    """Ours holds all that Keras's does, and each class can be made from the other's config."""

    def plain(config):
        return json.loads(json.dumps(config))

    mine, wanted = plain(ours.get_config()), plain(theirs.get_config())
    wanted = {key: value for key, value in wanted.items() if key not in omitted}
    assert {key: mine.get(key, "missing") for key in wanted} == wanted
    assert plain(type(ours).from_config(ours.get_config()).get_config()) == mine
    type(ours).from_config(theirs.get_config())
    type(theirs).from_config(ours.get_config())


def random_array(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype("float32")


def _weighted_sum(k, outputs):
    floats = [x for x in tree.flatten(outputs) if "float" in str(x.dtype)]
    terms = (k.ops.sum(x * random_array(x.shape, 7 + n)) for n, x in enumerate(floats))
    return sum(terms)


def assert_layer_matches(make, *inputs, omitted=(), **kwargs):
    """`make(k)` builds one layer from either package. Each input is an array or a list of them.

    Compares the config, the symbolic output, values, new state and all gradients.
    """
    ours, theirs = make(ceras), make(keras)
    ours.name = theirs.name
    assert_same_config(ours, theirs, omitted)

    def symbolic(k, layer):
        args = tree.map_structure(lambda x: k.KerasTensor((None, *x.shape[1:]), x.dtype), inputs)
        flags = {key: value for key, value in kwargs.items() if isinstance(value, bool)}
        return [(x.shape, x.dtype) for x in tree.flatten(layer(*args, **flags))]

    assert symbolic(ceras, ours) == symbolic(keras, theirs)
    describe = [[(w.name, tuple(w.shape), w.trainable) for w in x.weights] for x in (ours, theirs)]
    assert describe[0] == describe[1]
    for number, (mine, weight) in enumerate(zip(ours.weights, theirs.weights)):
        value = random_array(weight.shape, number) * 0.3
        weight.assign(value if weight.trainable else np.abs(value) + 0.5)
        mine.assign(weight.numpy())

    leaves = tree.flatten(inputs)
    floats = [n for n, leaf in enumerate(leaves) if leaf.dtype.kind == "f"]

    def their_loss(weights, values):
        args = tree.pack_sequence_as(inputs, (dict(enumerate(leaves)) | values).values())
        fixed = [x.value for x in theirs.non_trainable_variables]
        outputs, state = theirs.stateless_call(weights, fixed, *args, **kwargs)
        return _weighted_sum(keras, outputs), (outputs, state)

    expected_gradients, (expected, state) = jax.grad(their_loss, (0, 1), has_aux=True)(
        [x.value for x in theirs.trainable_variables], {n: leaves[n] for n in floats}
    )
    tensors = [ceras.ops.convert_to_tensor(leaf) for leaf in leaves]
    outputs = ours(*tree.pack_sequence_as(inputs, tensors), **kwargs)
    sources = [*ours.trainable_weights, *(tensors[n] for n in floats)]
    gradients = ceras.grad(_weighted_sum(ceras, outputs), sources)
    assert_close(outputs, expected)
    assert_gradients_close(
        [np.zeros(x.shape) if g is None else g for g, x in zip(gradients, sources)],
        expected_gradients,
    )
    assert_close(ours.non_trainable_weights, [x for x in state if x.dtype != "uint32"])
