"""What `compile` sets up, the compiled steps, and the loops that run them."""

__all__: list[str] = []
