"""`Attention` and `RotaryEmbedding`."""

import math
from typing import Any

from ceras import ops
from ceras.interop.onnx_import.operators.indexing import gather
from ceras.interop.onnx_import.operators.table import DTYPES, choose, operator
from ceras.session import Tensor


def _in_heads(x: Tensor, count: int | None) -> Tensor:
    """As `(batch, heads, time, size)`."""
    return x if x.ndim == 4 else ops.swapaxes(ops.reshape(x, (*x.shape[:2], count or 0, -1)), 1, 2)


def _laid_out_like(y: Tensor, x: Tensor) -> Tensor:
    return y if x.ndim == 4 else ops.reshape(ops.swapaxes(y, 1, 2), (*x.shape[:2], -1))


def _masked(scores: Tensor, mask: Tensor) -> Tensor:
    """A mask that is too short hides the keys beyond it."""
    bias = ops.where(mask, 0.0, -math.inf) if mask.dtype == "bool" else mask
    widths = [(0, 0)] * (mask.ndim - 1) + [(0, scores.shape[-1] - mask.shape[-1])]
    return scores + ops.pad(bias, widths, constant_values=-math.inf)


@operator("Attention")
def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None = None,
    past_key: Tensor | None = None,
    past_value: Tensor | None = None,
    key_counts: Tensor | None = None,
    /,
    *,
    is_causal: int = 0,
    kv_num_heads: int | None = None,
    left_window_size: int = -1,
    q_num_heads: int | None = None,
    qk_matmul_output_mode: int = 0,
    right_window_size: int = -1,
    scale: float | None = None,
    softcap: float = 0.0,
    softmax_precision: int = 1,
) -> tuple[Tensor, ...]:
    q, k, v = _in_heads(query, q_num_heads), *(_in_heads(x, kv_num_heads) for x in (key, value))
    offset: Any = 0
    if (past_key is None) != (past_value is None):
        raise ValueError("It needs both `past_key` and `past_value`, or neither.")
    if past_key is not None and past_value is not None:
        k, v = ops.concatenate([past_key, k], 2), ops.concatenate([past_value, v], 2)
        offset = past_key.shape[2]
    keys, values = (ops.repeat(x, q.shape[1] // k.shape[1], 1) for x in (k, v))
    factor = q.shape[-1] ** -0.5 if scale is None else scale
    raw = (ops.cast(q, "float32") * factor) @ ops.swapaxes(keys, -1, -2)
    capped = softcap * ops.tanh(raw / softcap) if softcap else raw
    scores = capped if mask is None else _masked(capped, mask)
    places = ops.arange(k.shape[2])
    if key_counts is not None:
        counts = ops.reshape(key_counts, (-1, 1, 1, 1))
        scores, offset = ops.where(places < counts, scores, -math.inf), counts - q.shape[2]
    ahead = places - (ops.arange(q.shape[2])[:, None] + offset)
    if is_causal or right_window_size >= 0:
        scores = ops.where(ahead <= (0 if is_causal else right_window_size), scores, -math.inf)
    if left_window_size >= 0:
        scores = ops.where(-ahead <= left_window_size, scores, -math.inf)
    logits = ops.cast(scores, DTYPES[softmax_precision])
    if scores is capped:
        weights = ops.softmax(logits)
    else:  # A query that may see no key gives zeros.
        is_blind = ops.max(scores, -1, keepdims=True) == -math.inf
        weights = ops.where(is_blind, 0, ops.softmax(ops.where(is_blind, 0, logits)))
    stages = dict(enumerate([raw, capped, scores, weights]))
    shown = choose("qk_matmul_output_mode", qk_matmul_output_mode, stages)
    y = _laid_out_like(ops.cast(weights @ values, query.dtype), query)
    return y, k, v, ops.cast(shown, query.dtype)


@operator("RotaryEmbedding")
def rotary_embedding(
    x: Tensor,
    cos: Tensor,
    sin: Tensor,
    positions: Tensor | None = None,
    /,
    *,
    interleaved: int = 0,
    num_heads: int | None = None,
    rotary_embedding_dim: int = 0,
) -> Tensor:
    heads = _in_heads(x, num_heads)
    size = rotary_embedding_dim or heads.shape[-1]
    cos, sin = ((t if positions is None else gather(t, positions))[:, None] for t in (cos, sin))
    turned = heads[..., :size]
    a, b = (turned[..., ::2], turned[..., 1::2]) if interleaved else ops.split(turned, 2, -1)
    pairs = ops.stack([cos * a - sin * b, sin * a + cos * b], -1 if interleaved else -2)
    y = ops.concatenate([ops.reshape(pairs, turned.shape), heads[..., size:]], -1)
    return _laid_out_like(y, x)
