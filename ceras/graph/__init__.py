"""Immutable nodes, the primitives that they apply, and their gradients."""

from ceras.graph import functions  # noqa: F401  It fills the table of elementwise functions.

__all__: list[str] = []
