"""Subclasses that keep layers in containers. Each function takes the package to build with."""

from collections import OrderedDict, namedtuple

import numpy as np

X = np.linspace(-1, 2, 6, dtype="float32").reshape(2, 3)
Pair = namedtuple("Pair", "first second")
CONTAINERS = {
    "empty_first": lambda new: [[], [new()], [new()]],
    "mixed": lambda new: [{}, (), None, 3, "a", (1, 2), [new()], new(), {"b": [], "a": (new(),)}],
    "ordered": lambda new: OrderedDict(z=[], y=[None, new()], a=[[], [[], [new()]], [new()]]),
    "named": lambda new: [Pair(1, 2), Pair(new(), [new()])],
    "repeated": lambda new: [row := [new()], row, [], [new()]],
    "flat": lambda new: [new(), new(), new()][::-1],
    "set": lambda new: {new() for _ in range(12)},
    "inner_set": lambda new: [set(), [new()], {new(), new()}, [new()]],
}


def holders(k):
    class Holding:
        def __init__(self, container, attribute="blocks", **kwargs):
            super().__init__(**kwargs)
            self.container, self.attribute, made = container, attribute, []

            def new():
                made.append(k.Sequential([k.layers.Dense(3), k.layers.Dropout(0.2)]))
                return made[-1]

            self.first, self.pre = new(), new()
            setattr(self, attribute, CONTAINERS[container](new))
            self.out = new()
            self.in_order = lambda: made  # Hidden from tracking.

        def call(self, x):
            for layer in self.in_order():
                x = layer(x)
            return x

        def get_config(self):
            return {"container": self.container, "attribute": self.attribute, "name": self.name}

    class HoldingModel(Holding, k.Model):
        pass

    class HoldingLayer(Holding, k.layers.Layer):
        pass

    return {"HoldingModel": HoldingModel, "HoldingLayer": HoldingLayer}


def holder(k, kind, *args):
    """A built model that is, or that has, a holder of that kind."""
    model = holders(k)[f"Holding{kind}"](*args)
    if kind == "Layer":
        model = k.Sequential([k.Input((3,)), model])
    model(X)
    return model
