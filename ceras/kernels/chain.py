"""Short launches that wait for each other, as one kernel. A launch takes longer than they do.

Each work-group draws numbered tickets until none is left. A ticket stands for a share of one stage,
and is served once those of all earlier launches are done. Whoever holds those is already running,
so no work-group waits for one that has yet to start.

A table says what the stages are. The text has only their distinct functions.
"""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from ceras.common.dtypes import itemsize
from ceras.graph.node import Kind, Node
from ceras.graph.sizes import is_named, minimum, typical
from ceras.kernels import ptx
from ceras.kernels.group import Group
from ceras.kernels.kernel import (
    OWN_NAME,
    THREAD_LINE,
    Generated,
    Kernel,
    Known,
    as_function,
    written_once,
)
from ceras.kernels.source import INLINED, Argument, Source, words_of
from ceras.kernels.target import Target, ceil_div

MOST_STAGES = 128
_LEAST_ASKED_FOR = 1 << 17
"""In bytes."""
_DRAWN, _DONE, _TABLE = 0, 32, 64
"""Where the counters and the table lie among the kernel's sizes. Each has a line of the cache."""
_NEW_LINE = "\n"
_BYTES = {"uchar": 1, "char": 1, "short": 2, "ushort": 2, "long": 8, "ulong": 8, "double": 8}


class Turns(NamedTuple):
    """A chain that is a loop's whole body takes `stride` of its `length` steps in a launch."""

    stride: int
    length: int
    reverse: bool


class _Head(NamedTuple):
    """The table's first words. The stages' rows follow, then the numbers of their buffers."""

    words: int
    stages: int
    tickets: int
    turns: int
    length: int
    direction: int


class _Row(NamedTuple):
    stop: int
    """Its last ticket in a turn, plus 1."""
    tickets: int
    needs: int
    """How many of the turn's tickets must be done first."""
    function: int
    work_groups: int
    buffers: int
    sizes: int
    """Where these two begin."""


def _head(field: str) -> str:
    return f"table[{_Head._fields.index(field)}]"


def _row(field: str) -> str:
    return f"row[{_Row._fields.index(field)}]"


class _Stage(NamedTuple):
    source: Source
    function: str
    work_groups: int
    kind: str
    weights: dict[int, int]
    """The bytes of its large buffers that no stage writes, by their places among its own."""


def _shares(launch: list[_Stage], tickets: int) -> list[int]:
    """The most for each stage. Maps are quick, and share what products and reductions leave."""
    is_map = [stage.kind == "map" for stage in launch]
    left = tickets - sum(typical(x.work_groups) for x, skips in zip(launch, is_map) if not skips)
    each = ceil_div(left if 2 * left > tickets else tickets, max(sum(is_map), 1))
    return [each if x else tickets for x in is_map]


def _table(
    launches: list[list[_Stage]],
    numbers: dict[Hashable, int],
    functions: list[str],
    most_tickets: int,
    turns: Turns,
) -> tuple[list[Argument], int]:
    """The kernel's sizes, and how many of them are the table. A word names four buffers."""
    stages = [stage for launch in launches for stage in launch]
    first_buffer = len(_Head._fields) + len(stages) * len(_Row._fields)
    words = first_buffer + sum(ceil_div(len(x.source.buffers), 4) for x in stages)
    rows: list[int] = []
    packed: list[int] = []
    sizes: list[Argument] = []
    stop = 0
    for launch in launches:
        needs = stop
        for (source, function, work_groups, *_), most in zip(launch, _shares(launch, most_tickets)):
            stop += (tickets := minimum(work_groups, most))
            at = first_buffer + len(packed), words + sum(words_of(dtype) for _, dtype in sizes)
            rows += _Row(stop, tickets, needs, functions.index(function), work_groups, *at)
            own = bytes(numbers[buffer] for buffer in source.buffers)
            packed += [int.from_bytes(own[n : n + 4], "little") for n in range(0, len(own), 4)]
            sizes += source.sizes
    head = _Head(words, len(stages), stop, turns.stride, turns.length, -1 if turns.reverse else 1)
    return [*((x, "int32") for x in (*[0] * _TABLE, *head, *rows, *packed)), *sizes], words


def _call(number: int, source: Source) -> tuple[str, int]:
    """A case of the kernel's switch, and how many 16 bytes of local memory it takes."""
    arguments, used = ["group", "thread"], 0
    for c_type, size in source.local_arrays.values():
        arguments.append(f"(__local {c_type}*)(room + {used})")
        used += ceil_div(size * _BYTES.get(c_type, 4), 16)
    for place, (_, c_type) in enumerate(source.buffers.values()):
        arguments.append(f"(__global {c_type}*)pointers[buffers[{place}]]")
    arguments += ["step"] * source.uses_step
    arguments += [f"sizes + {_TABLE} + {_row('sizes')}"] * bool(source.sizes)
    return f"      case {number}: {OWN_NAME}_{number}({', '.join(arguments)}); break;", used


def _asking(number: int, stage: _Stage, threads: int) -> str:
    """While a work-group waits, its share of the weights comes from memory into the cache."""
    start, step = (
        f"(first * {threads} + thread) * {ptx.CACHE_LINE}",
        f"{_row('tickets')} * {threads * ptx.CACHE_LINE}",
    )
    loops = (
        f"for (int n = {start}; n < {size}; n += {step}) ask_for(pointers[buffers[{place}]] + n);"
        for place, size in stage.weights.items()
    )
    return f"      case {number}: {' '.join(loops)} break;"


def _text(stages: list[_Stage], pointers: int, words: int, threads: int, uses_step: bool) -> str:
    cases, rooms = zip(*(_call(number, x.source) for number, x in enumerate(stages)))
    asking = (_asking(number, x, threads) for number, x in enumerate(stages) if x.weights)
    parameters = [f"__global char* p{n}" for n in range(pointers)]
    parameters += ["int loop_step"] * uses_step + ["__global int* sizes", "int first_size"]
    heads, width = len(_Head._fields), len(_Row._fields)
    definitions = [f"{INLINED}\nvoid {OWN_NAME}_{n}{x.function}" for n, x in enumerate(stages)]
    text = f"""__kernel __attribute__((reqd_work_group_size({threads}, 1, 1)))
void {OWN_NAME}({", ".join(parameters)}) {{
  __local uint4 room[{max(*rooms, 1)}];
  __global char* __local pointers[{pointers}];
  __local int table[{words}];
  volatile __local int drawn;
{THREAD_LINE}
  sizes += first_size;
  if (thread == 0) {{
    const int first = atomic_inc(sizes + {_DRAWN});
    {" ".join(f"pointers[{n}] = p{n};" for n in range(pointers))}
    drawn = first;
  }}
  for (int n = thread; n < sizes[{_TABLE}]; n += {threads}) table[n] = sizes[{_TABLE} + n];
  barrier(CLK_LOCAL_MEM_FENCE);
  int step = {"loop_step" if uses_step else 0}, before = 0, stage = 0, ticket = drawn;
  const int left = {_head("direction")} < 0 ? step + 1 : {_head("length")} - step;
  const int tickets = {_head("tickets")} * ({_head("turns")} > 1 ? min({_head("turns")}, left) : 1);
  while (ticket < tickets) {{
    __local int* row = table + {heads} + stage * {width};
    while (ticket - before >= {_row("stop")}) {{
      if (++stage == {_head("stages")}) {{
        stage = 0;
        before += {_head("tickets")};
        step += {_head("direction")};
      }}
      row = table + {heads} + stage * {width};
    }}
    __local uchar* buffers = (__local uchar*)(table + {_row("buffers")});
    const int first = ticket - before - {_row("stop")} + {_row("tickets")};
    switch ({_row("function")}) {{
{_NEW_LINE.join(asking)}
    }}
    const int needs = before + {_row("needs")};
    if (thread == 0) while (acquired(sizes + {_DONE}) < needs);
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    for (int group = first; group < {_row("work_groups")}; group += {_row("tickets")}) {{
      switch ({_row("function")}) {{
{_NEW_LINE.join(cases)}
      }}
      barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }}
    if (thread == 0) {{
      const int next = atomic_inc(sizes + {_DRAWN});
      release_one(sizes + {_DONE});
      drawn = next;
    }}
    barrier(CLK_LOCAL_MEM_FENCE);
    ticket = drawn;
  }}
  // The last to leave clears the counters for the next launch.
  if (thread == 0 && ticket == tickets + get_num_groups(0) - 1) {{
    while (acquired(sizes + {_DONE}) < tickets);
    sizes[{_DRAWN}] = sizes[{_DONE}] = 0;
  }}
}}"""
    return "\n".join([*definitions, text])


def _is_weight(node: Node, group: Group) -> bool:
    """Whether it is large, and a product reads all of it."""
    if is_named(node.size) or group.members[0].kind not in (Kind.PRODUCT, Kind.REDUCTION):
        return False
    is_looked_up = any(x.kind is Kind.LOOKUP for x in group.nodes)
    is_whole = node.size <= typical(group.domain.size) and not is_looked_up
    return is_whole and node.size * itemsize(node.dtype) >= _LEAST_ASKED_FOR


def generate_chains(
    target: Target,
    chains: Sequence[Sequence[Sequence[Group]]],
    turns: Turns | None,
    stand_in: dict[Hashable, Hashable],
    crowding: int,
) -> list[Generated]:
    """For each chain of launches its kernel and its buffers. All have one text.

    `stand_in` gives one buffer for all that share their memory. A chain gets `crowding` times
    the threads that its stages are written for.
    """
    target = replace(target, is_chained=True)
    known: Known = {}
    groups = (group for chain in chains for launch in chain for group in launch)
    changed = {buffer for group in groups for buffer in group.outputs.values()}

    def stage_of(group: Group) -> _Stage:
        source, kind, work_groups = written_once(target, group, known)
        places = {buffer: place for place, buffer in enumerate(source.buffers)}
        weights = {
            places[buffer]: x.size * itemsize(x.dtype)
            for x, buffer in group.inputs.items()
            if turns is None and buffer not in changed and _is_weight(x, group)
        }
        return _Stage(source, as_function(source), work_groups, kind, weights)

    written = [[[*map(stage_of, launch)] for launch in chain] for chain in chains]
    functions = {x.function: x for chain in written for launch in chain for x in launch}
    work_groups = crowding * target.busy_threads // target.group_size
    tables, buffers = [], []
    for chain in written:
        own = [buffer for launch in chain for stage in launch for buffer in stage.source.buffers]
        buffers.append(distinct := [*dict.fromkeys(stand_in.get(x, x) for x in own)])
        numbers = {x: distinct.index(stand_in.get(x, x)) for x in own}
        tables.append(
            _table(chain, numbers, [*functions], work_groups, turns or Turns(1, 1, False))
        )
    pointers, words = max(map(len, buffers)), max(count for _, count in tables)
    uses_step = turns is not None or any(x.source.uses_step for x in functions.values())
    text = _text([*functions.values()], pointers, words, target.group_size, uses_step)
    called = {
        name: x for y in functions.values() for name, x in y.source.formulas.functions.items()
    }
    called |= {name: ptx.FUNCTIONS[name] for name in ("acquired", "release_one", "ask_for")}
    launch = work_groups, target.group_size, uses_step
    return [
        (
            Kernel("chain", text, called, *launch, sizes, False),
            own + own[:1] * (pointers - len(own)),
        )
        for (sizes, _), own in zip(tables, buffers)
    ]
