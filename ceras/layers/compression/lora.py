"""Training a weight through two thin factors, while it stays frozen."""

from collections.abc import Iterator
from typing import Any

from ceras import ops
from ceras.graph.shapes import Shape
from ceras.initializers import InitializerLike
from ceras.layers.base.internals import require_built
from ceras.layers.base.layer import Layer
from ceras.layers.core.arguments import as_integer
from ceras.session import Tensor, Variable
from ceras.session.scopes import Revision, changed_context


class MainWeight:
    """A layer's `kernel` or `embeddings`: the variable, or with LoRA the sum that stands for it."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __get__(self, layer: "WithLora | None", owner: type | None = None) -> Any:
        if layer is None:
            return self
        if self._name not in vars(layer):
            raise AttributeError(
                f"This {type(layer).__name__} has no `{self._name}` yet. Build it, or call it once."
            )
        return layer._shown_weight()  # noqa: SLF001

    def __set__(self, layer: Layer, value: object) -> None:
        vars(layer)[self._name] = value

    def __delete__(self, layer: Layer) -> None:
        del vars(layer)[self._name]


class WithLora(Layer):
    """A layer whose main weight has `enable_lora`."""

    _role = "kernel"
    """The name of that weight."""
    _untracked: tuple[str, ...] = ("_factors",)
    _factors: tuple[Variable, Variable] | None = None
    _wanted_rank: int | None = None
    _revision = Revision()
    lora_rank: int | None = None
    lora_alpha: float | None = None
    lora_enabled = False

    def _set_lora_options(self, rank: int | None, alpha: float | None) -> None:
        self.lora_rank = self._wanted_rank = as_integer("lora_rank", rank) if rank else None
        self.lora_alpha = self.lora_rank if alpha is None else alpha
        self._revision = Revision()

    def _finish_building(self) -> None:
        if self._wanted_rank and not self._factors:
            self.built = True
            self.enable_lora(self._wanted_rank, self.lora_alpha)

    @property
    def _stored(self) -> Variable:
        self._revision.read()
        return vars(self)[self._role]

    def _weight_shape(self) -> Shape:
        return self._stored.shape

    def _frozen_part(self) -> Tensor | Variable:
        return self._stored

    def _scaled_factors(self, dtype: str) -> tuple[Tensor, Tensor]:
        assert self._factors and self.lora_rank and self.lora_alpha is not None
        a, b = self._factors
        return ops.cast(a, dtype), ops.cast(b * (self.lora_alpha / self.lora_rank), dtype)

    def _merged(self, dtype: str) -> Tensor:
        update = ops.matmul(*self._scaled_factors("float32"))
        return ops.cast(self._frozen_part() + update, dtype)

    def _shown_weight(self) -> Tensor | Variable:
        return self._merged(self.compute_dtype) if self._factors else self._stored

    def enable_lora(
        self,
        rank: int,
        lora_alpha: float | None = None,
        a_initializer: InitializerLike = "he_uniform",
        b_initializer: InitializerLike = "zeros",
    ) -> None:
        """Freezes the main weight, and trains `lora_alpha / rank * a @ b`, which is added to it.

        A saved file has the sum, so it also loads into a layer without LoRA.

        Args:
            rank: The columns of `a`, and the rows of `b`.
            lora_alpha: By default, `rank`.
            a_initializer: For `a`, which is `lora_kernel_a` or `lora_embeddings_a`.
            b_initializer: For `b`. With zeros, the layer begins unchanged.
        """
        role, rank = self._role, as_integer("rank", rank)
        if getattr(self, f"{role}_constraint", None):
            raise ValueError(f"LoRA cannot keep a constraint. Remove `{role}_constraint`.")
        require_built(self)
        if self._factors:
            raise ValueError(f"LoRA is already enabled on layer {self.name!r}. Enable it once.")
        *lead, last = self._weight_shape()
        regularizer = getattr(self, f"{role}_regularizer")

        def factor(letter: str, shape: Shape, initializer: InitializerLike) -> Variable:
            name = f"lora_{role}_{letter}"
            weight = self.add_weight(
                shape, initializer, "float32", regularizer=regularizer, name=name
            )
            setattr(self, name, weight)
            return weight

        a = factor("a", (*lead, rank), a_initializer)
        self._factors = a, factor("b", (rank, last), b_initializer)
        self._stored.trainable, self._revision = False, self._revision.next()
        self.lora_enabled, self.lora_rank = True, rank
        self.lora_alpha = rank if lora_alpha is None else lora_alpha

    def _saved_weights(self) -> list[Variable]:
        factors = [*map(id, self._factors or ())]
        return [x for x in super()._saved_weights() if id(x) not in factors]

    def _with_update_merged(self) -> list[tuple[Variable, Tensor]]:
        """The variables that would change, and their values."""
        return [(self._stored, self._merged(self._stored.dtype))]

    def _saved_values(self) -> Iterator[Tensor | Variable]:
        with changed_context(compute_dtype=None):
            merged = (
                {id(x): value for x, value in self._with_update_merged()} if self._factors else {}
            )
        return (merged.get(id(x), x) for x in self._saved_weights())

    def _cleared_by_loading(self) -> list[Variable]:
        """Only `b`: if both factors were 0, so would their gradients be for ever."""
        return list(self._factors or ())[1:]

    def get_config(self) -> dict[str, Any]:
        config = super().get_config()
        if self._is_configured_by_call():
            return config
        config = {key: x for key, x in config.items() if key not in ("lora_rank", "lora_alpha")}
        if self._factors or self._wanted_rank:
            config |= {"lora_rank": self.lora_rank, "lora_alpha": self.lora_alpha}
        return config
