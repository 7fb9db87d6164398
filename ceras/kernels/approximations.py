"""Vector forms of the functions that networks use most, for CPUs.

Drivers there work lane by lane, or link large libraries. The polynomials are Chebyshev
interpolants, which keep each result within a few units in the last place of a float32.
"""

# (exp(r) - 1 - r) / r², for |r| < 0.35.
_EXP = (0.5, 0.16666573, 0.041666545, 0.008363776, 0.0013927426)
# (tanh(x) / x - 1) / x², in x² < 0.36.
_TANH = (-0.3333333, 0.13332915, -0.05387395, 0.02111096, -0.0062691197)
# erf(x) / x, in x² < 1.
_ERF = (
    1.1283791,
    -0.37612626,
    0.11283594,
    -0.026854211,
    0.0051890872,
    -0.00080168643,
    7.875875e-05,
)
# log(erfc(x) / t) + x², in t = 2 / (2 + x) for 0 < x < 10.4.
_ERFC = (-1.2654643, 0.9989767, 0.38358673, 0.04963015, -0.044047773)
_ERFC_HIGH = (0.0068766186, -0.8035775, 1.2386278, -0.71608406, 0.15147565)


def _polynomial(name: str, coefficients: tuple[float, ...]) -> str:
    first, *rest = coefficients
    return f"({first}f + {name} * {_polynomial(name, tuple(rest))})" if rest else f"{first}f"


_FUSING = "\n#pragma OPENCL FP_CONTRACT ON\n"
BODIES = {
    # Adding 1.5 * 2^23 rounds to an integer. The power of two comes in halves, so it cannot wrap.
    "exp": _FUSING + "{T} x = a > 89.0f ? ({T})(89.0f) : a < -104.0f ? ({T})(-104.0f) : a;"
    " {T} shifted = x * 1.442695f + 12582912.0f, n = shifted - 12582912.0f;"
    " {T} r = x - n * 0.693359375f; r = r + n * 2.1219444e-4f;"
    " int{n} whole = as_int{n}(shifted) - 0x4B400000, low = whole >> 1;"
    f" {{T}} power = r + r * r * {_polynomial('r', _EXP)} + 1.0f;"
    " return power * as_{T}((low + 127) << 23) * as_{T}((whole - low + 127) << 23);",
    "sigmoid": "return 1.0f / (1.0f + exp_{T}(-a));",
    "tanh": _FUSING
    + "{T} s = a * a, far = 1.0f - 2.0f / (exp_{T}(a < 0 ? -2.0f * a : 2.0f * a) + 1.0f);"
    f" return s < 0.36f ? a + a * s * {_polynomial('s', _TANH)} : a < 0 ? -far : far;",
    "erf": _FUSING + "{T} s = a * a, t = 2.0f / (2.0f + (a < 0 ? -a : a));"
    f" {{T}} far = 1.0f - t * exp_{{T}}({_polynomial('t', _ERFC + _ERFC_HIGH)} - s);"
    f" return s < 1.0f ? a * {_polynomial('s', _ERF)} : a < 0 ? -far : far;",
}
"""Each body may call the first."""
DECAY = (
    _FUSING + "{T} x = a < -69.0f ? ({T})(-69.0f) : a;"
    " {T} shifted = x * 1.442695f + 12583039.0f, n = shifted - 12583039.0f;"
    " {T} r = x - n * 0.693359375f; r = r + n * 2.1219444e-4f;"
    f" {{T}} power = r + r * r * {_polynomial('r', _EXP)} + 1.0f;"
    " return a < -69.0f ? ({T})(0) : power * as_{T}(as_int{n}(shifted) << 23);"
)
"""`exp` below 0. It stops well above the subnormal numbers, on which some processors are slow."""
