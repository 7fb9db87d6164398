"""NVIDIA's instructions as their manual describes them, for a CPU driver that has sub-groups.

Copies happen at once, so this finds wrong layouts, but no missing waits.
"""

from dataclasses import replace
from functools import cache
from itertools import product

from ceras.common.dtypes import itemsize
from ceras.kernels import ptx
from ceras.runtime.opencl import OpenCLDevice
from tests.support.kernels import GPU

_HALVES = {
    "bf16": "(float2)(as_float({0} << 16), as_float({0} & 0xFFFF0000u))",
    "f16": "vload_half2(0, (half*)&{0})",
    "tf32": "(float2)(as_float({0} & 0xFFFFE000u), 0)",
}
_MMA = """float4 mma_{form}(float4 c, uint a0, uint a1, uint a2, uint a3, uint b0, uint b1) {{
  uint lane = get_sub_group_local_id();
  for (uint k = 0; k < 8; k++) {{
    uint row = lane / 4 * 4 + k % 4, column = lane % 4 * 8 + k % 4, b = k < 4 ? b0 : b1;
    uint p = intel_sub_group_shuffle(k < 4 ? a0 : a2, row);
    uint q = intel_sub_group_shuffle(k < 4 ? a1 : a3, row);
    uint r = intel_sub_group_shuffle(b, column), s = intel_sub_group_shuffle(b, column + 4);
    c += (float4)(dot({p}, {r}), dot({p}, {s}), dot({q}, {r}), dot({q}, {s}));
  }}
  return c;
}}"""
_MATRICES = """uint4 {name}(__local void* at) {{
  uint lane = get_sub_group_local_id(), words[4];
  for (uint n = 0; n < 4; n++) {{
    __local ushort* low = (__local ushort*)intel_sub_group_shuffle((ulong)at, n * 8 + {0});
    __local ushort* high = (__local ushort*)intel_sub_group_shuffle((ulong)at, n * 8 + {1});
    words[n] = low[{2}] | (uint)high[{3}] << 16;
  }}
  return vload4(0, words);
}}"""
_ROW, _PAIR = ("lane / 4", "lane / 4"), ("lane % 4 * 2", "lane % 4 * 2 + 1")
_COPY = """void copy{0}(__local void* to, __global const void* at, int ok) {{
  int fits = ((ulong)to | (ok ? (ulong)at : 0)) % {0} == 0;
  for (int n = 0; n < {0}; n++)
    ((__local char*)to)[n] = !fits ? -1 : ok ? ((__global const char*)at)[n] : 0;
}}"""
_WARP_GROUP = """float {name}_at(__local void* start, int row, int k, int is_turned) {{
  ulong at = (ulong)start;
  at += is_turned ? row / 64 * 8192 + k * 128 + row % 64 * 2 : row * 128 + k * {size};
  at ^= at >> 3 & 0x70;
  uint bits = {size} == 4 ? *(__local uint*)at : *(__local ushort*)at;
  return {value}.x;
}}
"""
_FROM_MEMORY = """void {name}(float* c, __local void* a, __local void* b) {{
  int thread = get_local_id(0) % 128;
  for (int n = 0; n < {columns} / 2; n++)
    for (int k = 0; k < 16; k++)
      c[n] += {name}_at(a, thread / 32 * 16 + thread % 32 / 4 + n / 2 % 2 * 8, k, {0:d})
        * {name}_at(b, n / 4 * 8 + thread % 4 * 2 + n % 2, k, {1:d});
}}"""
_FROM_REGISTERS = """void {name}(float* c, uint a0, uint a1, uint a2, uint a3, __local void* b) {{
  uint lane = get_sub_group_local_id(), a[] = {{a0, a1, a2, a3}};
  for (int k = 0; k < 8; k++)
    for (int lower = 0; lower < 2; lower++) {{
      uint bits = intel_sub_group_shuffle(a[k / 4 * 2 + lower], lane / 4 * 4 + k % 4);
      for (int n = 0; n < {columns} / 4; n++)
        c[n / 2 * 4 + lower * 2 + n % 2] +=
          {value}.x * {name}_at(b, n / 2 * 8 + lane % 4 * 2 + n % 2, k, 0);
    }}
}}"""


def _warp_group_functions(columns):
    yield f"await_sums{columns}", f"void await_sums{columns}(float* c) {{}}"
    for (dtype, form), *turns in product(ptx.FORMS.items(), (False, True), (False, True)):
        name, value = ptx.warp_group_form(dtype, columns, *turns), _HALVES[form].format("bits")
        fields = {"name": name, "value": value, "columns": columns, "size": itemsize(dtype)}
        text = _WARP_GROUP + (_FROM_REGISTERS if form == "tf32" else _FROM_MEMORY)
        yield name, text.format(*turns, **fields)


FUNCTIONS = {
    **dict(pair for columns in ptx.WARP_GROUP_COLUMNS for pair in _warp_group_functions(columns)),
    "stream16": _COPY.format(16).replace("copy16", "stream16"),
    **{
        f"mma_{form}": _MMA.format(form=form, **{x: text.format(x) for x in "pqrs"})
        for form, text in _HALVES.items()
    },
    "pair_f16": "uint pair_f16(float a, float b) {"
    " uint both; vstore_half2_rte((float2)(a, b), 0, (half*)&both); return both; }",
    "pair_bf16": "uint pair_bf16(float a, float b) { uint2 u = as_uint2((float2)(a, b));"
    " u = (u + 0x7FFF + (u >> 16 & 1)) >> 16; return u.x | u.y << 16; }",
    **{f"copy{size}": _COPY.format(size) for size in (4, 8, 16)},
    **{x: f"void {x}() {{}}" for x in ptx.ORDERINGS},
    "matrices": _MATRICES.format(*_ROW, *_PAIR, name="matrices"),
    "transposes": _MATRICES.format(*_PAIR, *_ROW, name="transposes"),
    "round_bf16": "float round_bf16(float x) { uint u = as_uint(x);"
    " return x != x ? x : as_float((u + 0x7FFF + (u >> 16 & 1)) & 0xFFFF0000); }",
    "acquired": "int acquired(__global int* at) { return atomic_or(at, 0); }",
    "release_one": "void release_one(__global int* at) { atomic_inc(at); }",
    "ask_for": "void ask_for(__global const void* at) { *(volatile __global char*)at; }",
    "from_lane": "float from_lane(float x, int y) { return intel_sub_group_shuffle_xor(x, y); }",
    "larger": "float larger(float a, float b) { return a > b || a != a ? a : b; }",
    "quick_exp": "float quick_exp(float x) { return exp(x); }",
}


def can_imitate(device):
    return "cl_intel_required_subgroup_size" in device._device.extensions


@cache
def imitation(device):
    """It runs NVIDIA's kernels, while `ptx.FUNCTIONS` has the entries of `FUNCTIONS`."""
    twin = OpenCLDevice(device._device, replace(GPU, has_tensor_cores=True))
    twin.tensor_cores_work = twin.warp_groups_work = twin.chains_work = True
    from_source = twin.programs._from_source
    in_warps = "__kernel __attribute__((intel_reqd_sub_group_size(32)))"
    twin.programs._from_source = lambda text: from_source(text.replace("__kernel", in_warps))
    twin.programs._options.append("-cl-opt-disable")  # Or a kernel takes minutes to build.
    twin.programs._worker_count = lambda batches: 0
    return twin
