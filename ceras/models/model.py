"""A layer that can be trained."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from ceras.common import configs, registry
from ceras.common.tracking import unique
from ceras.layers import Layer
from ceras.layers.base.absent import Absent
from ceras.layers.base.calling import calling_with
from ceras.layers.base.derived import Derived
from ceras.models.feeding import fitted_inputs
from ceras.models.internals import required_network
from ceras.models.network import Network, owner_of
from ceras.models.network_config import network_from_config, network_to_config
from ceras.models.saveable import Saveable
from ceras.models.summary import print_summary
from ceras.models.tables import input_columns, target_columns
from ceras.session.symbolic import symbolic_leaves
from ceras.training.trainer import Trainer


def _is_given_a_network(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
    return bool(args) or "inputs" in kwargs or "outputs" in kwargs


def _alone_or_all(items: Any) -> Any:
    return items[0] if isinstance(items, (list, tuple)) and len(items) == 1 else items


class Model(Trainer, Saveable):
    """A layer with `compile`, `fit`, `evaluate` and `predict`.

    Either pass `inputs` and `outputs`, or subclass it and define `call`.

    Args:
        inputs: What `Input` returned, or a list or dict of such tensors. Tensors from the middle
            of another model serve too.
        outputs: What layers and ops made of them, nested in any way.
        name: The model's name.
        **kwargs: The other arguments of `Layer`.

    Example:
        ```python
        pixels = ceras.Input((784,))
        hidden = layers.Dense(64, activation="relu")(pixels)
        model = ceras.Model(pixels, layers.Dense(10, activation="softmax")(hidden))
        ```
    """

    _is_functional = False

    get_state_tree = Absent("Use `get_weights`.")
    set_state_tree = Absent("Use `set_weights`.")
    stateless_compute_loss = Absent("Use `compute_loss`, and `ceras.grad`.")

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        chosen: Any = Functional if cls is Model and _is_given_a_network(args, kwargs) else cls
        return super().__new__(chosen, *args, **kwargs)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        if _is_given_a_network(args, kwargs):
            self._init_functional(*args, **kwargs)
        else:
            super().__init__(**kwargs)

    def _init_functional(
        self,
        inputs: Any = None,
        outputs: Any = None,
        name: str | None = None,
        trainable: bool | None = None,
        **kwargs: Any,
    ) -> None:
        network = Network(inputs, outputs)
        super().__init__(name=name, **kwargs)
        self._call_network, self._is_functional, self._converts_inputs = network, True, False
        self.output_names = [owner_of(network.origin(x)[0]).name for x in network.outputs]
        self.built, self._build_shapes = True, {"input_shape": None}
        if trainable is not None:
            self.trainable = trainable

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        """The model's computation. A subclass that was given no `outputs` defines it."""
        if self._call_network is None:
            raise NotImplementedError(
                f"{type(self).__name__} has no `call` method. Define one, or pass `inputs` and "
                "`outputs`. A model with its own `train_step` also needs its own `test_step`."
            )
        is_declared = not any(x._is_inferred for x in self._call_network.input_layers)
        checks_sizes = self._is_functional and is_declared
        tensors = fitted_inputs(self._call_network, inputs, mask, checks_sizes=checks_sizes)
        with calling_with(self, training):
            return _alone_or_all(self._call_network.run(tensors))

    def _by_column(self, x: Any, y: Any = None, sample_weight: Any = None) -> tuple[Any, Any, Any]:
        loss = self._training_state.compiled_loss
        namings = [loss.output_keys] if loss else []
        if (network := self._call_network) is not None:
            keys = list(network.output) if isinstance(network.output, dict) else []
            x, namings = (
                input_columns(network, x),
                [keys, getattr(self, "output_names", []), *namings],
            )
        return x, target_columns(namings, y), target_columns(namings, sample_weight)

    def _attach_masks(self, inputs: Any, input_mask: Any, outputs: Any) -> None:
        if self._call_network is None or self._overrides("compute_mask"):
            super()._attach_masks(inputs, input_mask, outputs)

    def _inner_layers(self) -> list[Layer]:
        own = self._known_network().layers if self._is_functional else []
        return unique([*own, *super()._inner_layers()])

    @property
    def layers(self) -> list[Layer]:
        """The layers that the model holds directly."""
        return list(self._known_network().layers) if self._is_functional else self._inner_layers()

    @layers.setter
    def layers(self, value: Any) -> None:
        raise AttributeError("`layers` lists a model's layers. Keep yours under another name.")

    def get_layer(self, name: str | None = None, index: int | None = None) -> Layer:
        """The layer of that name, or at that place in `layers`."""
        layers = self.layers
        if (name is None) == (index is None):
            raise ValueError("Pass either a layer's `name` or its `index`.")
        for place, layer in enumerate(layers):
            if layer.name == name or index in (place, place - len(layers)):
                return layer
        raise ValueError(
            f"Model {self.name!r} has no layer {name or index!r}. Its {len(layers)} layers are "
            f"{[layer.name for layer in layers]}."
        )

    def _known_network(self) -> Network:
        return required_network(self)

    @Derived
    def inputs(self) -> list[Any]:
        return list(self._known_network().inputs)

    @Derived
    def outputs(self) -> list[Any]:
        return list(self._known_network().outputs)

    @property
    def input(self) -> Any:
        """The symbolic inputs, nested as they were given."""
        return super().input if self._call_network is None else self._call_network.input

    @property
    def output(self) -> Any:
        """The symbolic outputs, nested as they were given."""
        return super().output if self._call_network is None else self._call_network.output

    @Derived
    def input_shape(self) -> Any:
        return _alone_or_all([x.shape for x in self.inputs])

    @Derived
    def output_shape(self) -> Any:
        return _alone_or_all([x.shape for x in self.outputs])

    def summary(
        self,
        line_length: int | None = None,
        positions: list[float] | None = None,
        print_fn: Callable[[str], Any] | None = None,
        expand_nested: bool = False,
        show_trainable: bool = False,
        layer_range: Any = None,
    ) -> None:
        """Prints a table of the layers, their output shapes and their numbers of weights.

        In a notebook it is an HTML table, unless one of the first three arguments is given.

        Args:
            line_length: The table's width. By default, what its contents need.
            positions: Where each column ends, as fractions of the width.
            print_fn: Gets the text in place of `print`.
            expand_nested: Whether the layers of inner models have rows too.
            show_trainable: Whether a column shows each layer's `trainable`.
            layer_range: The names of the first and the last layer to show, or patterns for them.
        """
        options = expand_nested, show_trainable, layer_range
        print_summary(self, line_length, positions, print_fn, *options)

    def _takes_its_network(self) -> bool:
        """Whether the constructor is given `inputs` and `outputs`, as opposed to making them."""
        given = getattr(self, "_constructor_call", None)
        return self._is_functional and (given is None or bool(symbolic_leaves(given)))

    def _other_arguments(self) -> dict[str, Any]:
        """What the constructor of a subclass was given besides `inputs` and `outputs`."""
        args, kwargs = getattr(self, "_constructor_call", ((), {}))
        cls: Any = type(self)
        given = dict(zip(configs.constructor_parameters(cls), args)) | kwargs
        return {key: value for key, value in given.items() if not symbolic_leaves(value)}

    def get_config(self) -> dict[str, Any]:
        """The arguments that `from_config` needs to make an equal model, without weights."""
        if not self._takes_its_network():
            return super().get_config()
        config = {"name": self.name, "trainable": self.trainable}
        if self._is_configured_by_call():
            config = configs.serialize(self._other_arguments(), marks_tuples=False) | config
        return config | network_to_config(self._known_network())

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Self:
        """Makes a model from what `get_config` returned, here or in Keras."""
        with registry.CustomObjectScope(custom_objects):
            if "input_layers" not in config:
                return super().from_config(config)
            inputs, outputs = network_from_config(config)
            graph_keys = ("layers", "input_layers", "output_layers")
            rest = configs.deserialize({x: config[x] for x in config if x not in graph_keys})
        is_trainable = rest.pop("trainable", True)
        model = cls(inputs=inputs, outputs=outputs, **rest)
        # Not the setter, which would overwrite the flags that the layers were saved with.
        model._trainable = is_trainable is not False
        return model


class Functional(Model):
    """What `Model(inputs, outputs)` gives."""


registry.register("", {"Model": Model})
registry.register("src.models.functional", {"Functional": Functional})
