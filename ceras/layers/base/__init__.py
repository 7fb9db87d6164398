"""`Layer`, and the parts of its work that have modules of their own."""

__all__: list[str] = []
