"""Graph to plan: simplify, lower, fuse, schedule and assign memory."""

__all__: list[str] = []
