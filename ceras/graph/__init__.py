"""Immutable nodes, the primitives that they apply, and their gradients."""

# They fill the tables of elementwise functions, and of the gradient's shortcuts.
from ceras.graph import functions, written_attention  # noqa: F401

__all__: list[str] = []
