"""Running scripts that were written for Keras."""

__all__: list[str] = []
