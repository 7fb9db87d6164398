"""Scaled dot-product attention."""

import math
from typing import Any

from ceras.common import dtypes
from ceras.graph.attention import Operands, attention
from ceras.graph.views import constant
from ceras.ops.nn.precision import float_node
from ceras.session import Tensor, as_node, operation


def attention_operands(
    query: Any, key: Any, value: Any, bias: Any = None, mask: Any = None, scale: Any = None
) -> Operands:
    query, key, value = map(float_node, (query, key, value))
    dtype = dtypes.promote(dtypes.promote(query.dtype, key.dtype), "float32")
    scale = math.prod(query.shape[-1:]) ** -0.5 if scale is None else scale
    return Operands(
        query,
        key,
        value,
        constant(scale, dtype) if isinstance(scale, (int, float)) else as_node(scale),
        None if bias is None else as_node(bias),
        None if mask is None else as_node(mask, "bool"),
    )


@operation
def dot_product_attention(
    query: Any,
    key: Any,
    value: Any,
    bias: Any = None,
    mask: Any = None,
    scale: Any = None,
    is_causal: bool = False,
    flash_attention: bool | None = None,
    attn_logits_soft_cap: float | None = None,
) -> Tensor:
    """`softmax(query @ key.T * scale + bias) @ value` for each head.

    Args:
        query: `(batch, targets, heads, depth)`.
        key: `(batch, sources, key heads, depth)`. Neighbouring heads share a key head.
        value: `(batch, sources, key heads, value depth)`.
        bias: Broadcasts to `(batch, heads, targets, sources)`.
        mask: Broadcasts like `bias`, and is true where attention is allowed.
        scale: By default `1 / sqrt(depth)`.
        is_causal: Whether each target sees only the sources up to its own position.
        flash_attention: Whether to go through the queries in blocks, so that memory is linear in
            the length. By default, long sequences do.
        attn_logits_soft_cap: Limits the scores to this magnitude with `tanh`, before `bias`.
    """
    operands = attention_operands(query, key, value, bias, mask, scale)
    options = {"is_causal": is_causal, "soft_cap": attn_logits_soft_cap}
    return Tensor(attention(operands, in_blocks=flash_attention, **options))
