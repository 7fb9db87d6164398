"""Devices, their buffers, and the execution of graphs on them."""

__all__: list[str] = []
