"""The paths of variables, which `OptimizerMap` and `Muon` choose by."""

import keras
import numpy as np
import pytest

import ceras

X = np.ones((1, 1), "float32")


def in_nested_scopes(k):
    with k.name_scope("a"), k.name_scope("b"):
        weight = k.Variable(1.0, name="v")
        metric, optimizer = k.metrics.Sum(name="m"), k.optimizers.Adam(name="adam")
        seeds = k.random.SeedGenerator(1, name="g")
        with k.name_scope("c", override_parent="x/y"):
            moved = k.Variable(1.0, name="v")
    optimizer.build([weight])
    return [weight, moved, *metric.variables, *optimizer.variables, seeds.state]


def in_layers(k):
    class Block(k.Layer):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.early = k.Variable(1.0, name="early")
            self.added = self.add_weight(name="added")
            self.dense = k.layers.Dense(1, name="dense")

        def build(self, shape):
            self.late, self.total = k.Variable(1.0, name="late"), k.metrics.Sum(name="m")
            with k.name_scope("s"):
                self.scoped = k.Variable(1.0, name="scoped"), self.add_weight(name="w")

        def call(self, x):
            with k.name_scope("t"):
                return self.dense(x)

    with k.name_scope("made"):
        first = Block(name="first")
    second = Block(name="second")
    second.build(X.shape)
    k.Sequential([first, second], name="top")(X)
    return [*first.weights, *second.weights, *first.total.variables]


def in_an_optimizer(k):
    class Counting(k.optimizers.SGD):
        def build(self, variables):
            super().build(variables)
            self.count = k.Variable(0.0, name="count", trainable=False)

    optimizer = Counting(momentum=0.5, name="sgd")
    with k.name_scope("step"):
        optimizer.apply([k.ops.ones(())], [k.Variable(1.0, name="v")])
    return optimizer.variables


@pytest.mark.parametrize("make", [in_nested_scopes, in_layers, in_an_optimizer])
def test_paths_are_those_of_keras(make):
    assert sorted(x.path for x in make(ceras)) == sorted(x.path for x in make(keras))


def test_an_optimizer_map_sees_the_scope():
    with ceras.name_scope("dense"):
        kernel = ceras.Variable(1.0, name="kernel")
    other, sgd = ceras.Variable(1.0, name="kernel"), ceras.optimizers.SGD
    choices = ceras.optimizers.OptimizerMap(sgd(0.5), {"dense/.*": sgd(0.25)})
    ceras.optimizers.MultiOptimizer(choices).apply([ceras.ops.ones(())] * 2, [kernel, other])
    assert (float(kernel), float(other)) == (0.75, 0.5)
