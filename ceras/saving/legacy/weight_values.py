"""Weights that other libraries laid out differently."""

from typing import Any

import numpy as np

from ceras import layers
from ceras.layers.base.internals import flatten_layers
from ceras.layers.recurrent.cell import GatedCell
from ceras.saving.hdf5 import read_array
from ceras.session import Variable

_FLIPPED_BY_THEANO = (
    layers.Conv1D,
    layers.Conv2D,
    layers.Conv3D,
    layers.Conv2DTranspose,
    layers.ConvLSTM2D,
)


def convert_layouts(layer: layers.Layer, arrays: dict[Variable, Any], backend: str | None) -> None:
    """Replaces the arrays of `layer`, and of the layers in it, that Theano or cuDNN laid out."""
    for inner in flatten_layers(layer):
        if backend == "theano" and isinstance(inner, _FLIPPED_BY_THEANO):
            for kernel in (x for x in inner.weights if x.ndim > 2 and x in arrays):
                spatial = tuple(range(arrays[kernel].ndim - 2))
                arrays[kernel] = np.flip(read_array(arrays[kernel]), spatial)
        if isinstance(inner, (layers.LSTMCell, layers.GRUCell)) and inner.built:
            _from_cudnn(inner, arrays)


def _from_cudnn(cell: GatedCell, arrays: dict[Variable, Any]) -> None:
    """cuDNN keeps two biases end to end, and the matrix of each gate transposed."""
    if cell.bias not in arrays or (isinstance(cell, layers.GRUCell) and not cell.reset_after):
        return
    kernels, width = (cell.kernel, cell.recurrent_kernel), cell.kernel.shape[1]
    if arrays[cell.bias].shape != (2 * width,) or any(arrays[x].shape != x.shape for x in kernels):
        return
    for kernel in kernels:
        gates = np.hsplit(read_array(arrays[kernel]), width // cell.units)
        arrays[kernel] = np.hstack([gate.reshape(cell.units, -1).T for gate in gates])
    biases = read_array(arrays[cell.bias]).reshape(2, width)
    arrays[cell.bias] = biases if cell.bias.ndim == 2 else biases.sum(axis=0)
