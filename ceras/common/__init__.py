"""Names, configs, nested structures and dtypes: what every other package needs."""

__all__: list[str] = []
