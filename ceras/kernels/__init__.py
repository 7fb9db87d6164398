"""OpenCL C for fused groups. Pure text, which needs no device."""

__all__: list[str] = []
