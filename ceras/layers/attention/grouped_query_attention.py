"""Attention in which several query heads share keys and values."""

from typing import Any

from ceras.constraints import ConstraintLike
from ceras.graph.shapes import Shape
from ceras.initializers import InitializerLike
from ceras.layers.attention.heads import HeadedAttention
from ceras.layers.core.arguments import as_integer
from ceras.regularizers import RegularizerLike


class GroupedQueryAttention(HeadedAttention):
    """`MultiHeadAttention` with fewer heads for keys and values (Ainslie et al., 2023).

    It is called in the same way, and shares the arguments that are not listed here.

    Args:
        head_dim: The size of each head.
        num_query_heads: The number of heads for queries.
        num_key_value_heads: The number for keys and values, which must divide that.
    """

    def __init__(
        self,
        head_dim: int,
        num_query_heads: int,
        num_key_value_heads: int,
        dropout: float = 0.0,
        use_bias: bool = True,
        sliding_window: int | None = None,
        flash_attention: bool | None = None,
        kernel_initializer: InitializerLike | None = "glorot_uniform",
        bias_initializer: InitializerLike | None = "zeros",
        kernel_regularizer: RegularizerLike | None = None,
        bias_regularizer: RegularizerLike | None = None,
        activity_regularizer: RegularizerLike | None = None,
        kernel_constraint: ConstraintLike | None = None,
        bias_constraint: ConstraintLike | None = None,
        use_gate: bool = False,
        seed: int | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(
            dropout,
            use_bias,
            sliding_window,
            flash_attention,
            use_gate,
            seed,
            activity_regularizer=activity_regularizer,
            **kwargs,
        )
        self._set_kernel_options(kernel_initializer, kernel_regularizer, kernel_constraint)
        self._set_bias_options(bias_initializer, bias_regularizer, bias_constraint)
        self.head_dim = as_integer("head_dim", head_dim)
        self.num_query_heads = as_integer("num_query_heads", num_query_heads)
        self.num_key_value_heads = as_integer("num_key_value_heads", num_key_value_heads)
        if num_query_heads % num_key_value_heads:
            raise ValueError(
                f"{num_query_heads} query heads cannot share {num_key_value_heads} key and value "
                "heads equally. Make `num_query_heads` a multiple of `num_key_value_heads`."
            )

    def build(
        self, query_shape: Shape, value_shape: Shape | None = None, key_shape: Shape | None = None
    ) -> None:
        self._build_heads(
            (query_shape, value_shape, key_shape),
            (self.num_query_heads, self.num_key_value_heads),
            (self.head_dim, self.head_dim),
            None,
            (1,),
        )


GroupQueryAttention = GroupedQueryAttention
