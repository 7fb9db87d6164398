"""Every activation with every cross-entropy. `tools/record_pairings.py` records Keras's answers."""

import warnings
from pathlib import Path

import numpy as np

ANSWERS = Path(__file__).parents[1] / "losses/pairings.json"
LOGITS = np.array([[3, 1, 0], [-1, 0.5, 2]], "float32")
LABELS = np.array([0, 1], "int32")
ONE_HOT = np.eye(3, dtype="float32")[LABELS]

ACTIVATIONS = {
    "ops.softmax": lambda k, x: k.ops.softmax(x),
    "ops.sigmoid": lambda k, x: k.ops.sigmoid(x),
    "activations.softmax": lambda k, x: k.activations.softmax(x),
    "activations.sigmoid": lambda k, x: k.activations.sigmoid(x),
    "Activation": lambda k, x: k.layers.Activation("sigmoid")(x),
    "Softmax": lambda k, x: k.layers.Softmax()(x),
    "Softmax over a listed axis": lambda k, x: k.layers.Softmax([1])(x),
    "Softmax over the batch": lambda k, x: k.layers.Softmax(0)(x),
    "Softmax over two axes": lambda k, x: k.layers.Softmax([0, 1])(x),
    "softmax of everything": lambda k, x: k.ops.softmax(x, None),
    "softmax, then idle dropout": lambda k, x: k.layers.Dropout(0.5)(k.ops.softmax(x)),
    "softmax, then a product": lambda k, x: k.ops.softmax(x) * 1.0,
    "sigmoid, then a reshape": lambda k, x: k.layers.Reshape((3,))(k.ops.sigmoid(x[..., None])),
    "sigmoid of softmax": lambda k, x: k.ops.sigmoid(k.ops.softmax(x)),
    "log_softmax": lambda k, x: k.ops.log_softmax(x),
    "softplus": lambda k, x: k.ops.softplus(x),
    "linear": lambda k, x: x + 0.25,
}
LOSSES = {
    "ops.binary_crossentropy": {},
    "ops.categorical_crossentropy": {},
    "ops.sparse_categorical_crossentropy": {},
    "losses.binary_crossentropy": {"label_smoothing": 0.1},
    "losses.categorical_crossentropy": {"label_smoothing": 0.1},
    "losses.sparse_categorical_crossentropy": {"label_smoothing": 0.1},
    "losses.sparse_categorical_crossentropy of some": {"ignore_class": 1},
    "losses.BinaryCrossentropy": {},
    "losses.CategoricalCrossentropy": {},
    "losses.SparseCategoricalCrossentropy": {},
    "losses.BinaryFocalCrossentropy": {},
    "losses.CategoricalFocalCrossentropy": {},
    "losses.SparseCategoricalFocalCrossentropy": {},
    "metrics.BinaryCrossentropy": {},
    "metrics.CategoricalCrossentropy": {},
    "metrics.SparseCategoricalCrossentropy": {},
}
IN_MODELS = [
    (activation, kind, from_logits)
    for activation in ("softmax", "sigmoid")
    for kind in ("Binary", "Categorical", "SparseCategorical")
    for from_logits in (False, True)
]


def _targets(name):
    return LABELS if "sparse" in name.lower() else ONE_HOT


def loss_of(k, name, from_logits, predictions):
    package, member = name.split()[0].split(".")
    found = getattr(getattr(k, package), member)
    options = {"from_logits": from_logits, **LOSSES[name]}
    targets = k.ops.convert_to_tensor(_targets(name))
    if member.islower():
        return k.ops.sum(found(targets, predictions, **options))
    return found(**options)(targets, predictions)


def warned(act):
    """What `act` returns, and whether it warned of `from_logits`."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = act()
    return result, any("`from_logits=True`" in str(x.message) for x in caught)


def taped(k, tape_class, activation, name, from_logits):
    """The loss, and then its gradient unless it is a metric."""
    x = k.ops.convert_to_tensor(LOGITS)
    with tape_class() as tape:
        tape.watch(x)
        loss = loss_of(k, name, from_logits, ACTIVATIONS[activation](k, x))
    gradient = [] if name.startswith("metrics") else np.ravel(tape.gradient(loss, x)).tolist()
    return [float(loss), *gradient]


def trained(k, activation, kind, from_logits):
    """The logs of one step of `fit`, those of `evaluate` after it, and the new biases."""
    model = k.Sequential([k.Input((3,)), k.layers.Dense(3, activation, True, "identity")])
    loss, metric = (
        getattr(package, f"{kind}Crossentropy")(from_logits=from_logits)
        for package in (k.losses, k.metrics)
    )
    model.compile(k.optimizers.SGD(0.1), loss, metrics=[metric])
    history = model.fit(LOGITS, _targets(kind), verbose=0).history
    scores = model.evaluate(LOGITS, _targets(kind), verbose=0)
    return [*(x[0] for x in history.values()), *scores, *model.get_weights()[1].tolist()]


def key(*case):
    return ", ".join(map(str, case))
