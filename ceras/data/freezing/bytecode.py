"""Which names a function reads, assigns, or changes in place.

It is read from bytecode, because a function from a prompt has no source. Each place on the stack
holds the names that its value may be, or be a part of. An attribute's name begins with a dot.
"""

import dis
import functools
import inspect
from collections.abc import Iterable
from types import CodeType

Names = frozenset[str]
_NONE: Names = frozenset()
CHANGING_METHODS = frozenset(
    (
        *("append", "appendleft", "extend", "extendleft", "insert", "add", "update", "setdefault"),
        *("pop", "popleft", "popitem", "remove", "discard", "clear", "subtract", "move_to_end"),
        *("sort", "reverse", "rotate", "fill", "put", "partition", "__setitem__", "__delitem__"),
        *("difference_update", "intersection_update", "symmetric_difference_update"),
    )
)
_CHANGE_THEIR_FIRST_ARGUMENT = frozenset(
    (
        *("shuffle", "heappush", "heappop", "heapreplace", "heappushpop", "heapify", "setitem"),
        *("insort", "insort_left", "insort_right", "at", "copyto", "place", "put", "putmask"),
        *("fill_diagonal", "put_along_axis"),
    )
)
_GIVE_A_PART = frozenset(
    (
        *("get", "setdefault", "values", "items", "T", "flat", "ravel", "reshape", "view"),
        *("enumerate", "zip", "iter", "next", "reversed", "sorted", "list", "tuple", "asarray"),
    )
)
_IN_PLACE = {"+=": "__iadd__", "|=": "__ior__", "&=": "__iand__", "-=": "__isub__"}
_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD", "LOAD_SUPER_ATTR")
_JUMPS = {*dis.hasjrel, *dis.hasjabs}
_DEAD_ENDS = ("JUMP_FORWARD", "JUMP_BACKWARD", "RETURN_VALUE", "RETURN_CONST", "RAISE_VARARGS")
_RESULTS = "()"
"""The name of whatever a call returns."""
PARTIAL = "*"
"""Among the names of a function whose first parameters may be taken already."""
_MOST_UNPACKED = 8


class Uses:
    """What a function does with names, together with the functions that it defines."""

    def __init__(self, code: CodeType) -> None:
        self.globals: set[str] = set()
        self.attributes: set[str] = set()
        self.bare: set[str] = set()
        """Used in another way than before a dot."""
        self.assigned: set[str] = set()
        """Attributes, and variables of closures."""
        self.assigned_globals: set[str] = set()
        self.changed: set[tuple[str, str]] = set()
        """Each with a method that only the changed part of its value need have."""
        self.flows: set[tuple[str, str]] = set()
        """The first name may be given the second one's value."""
        self.calls: list[tuple[Names, list[Names]]] = []
        self.inner: list[CodeType] = []
        _Reader(self, code).read()


uses_of = functools.lru_cache(1024)(Uses)


def parameters_of(code: CodeType) -> list[str]:
    """The parameter that gets each positional argument."""
    names = list(code.co_varnames[: code.co_argcount])
    if code.co_flags & inspect.CO_VARARGS:
        names += [code.co_varnames[code.co_argcount + code.co_kwonlyargcount]] * _MOST_UNPACKED
    return names


class _Reader:
    def __init__(self, uses: Uses, code: CodeType) -> None:
        self._uses, self._code = uses, code
        self._stack: list[Names] = []
        self._keywords: tuple[str, ...] = ()

    def read(self) -> None:
        steps = [x for x in dis.get_instructions(self._code) if x.opname != "PRECALL"]
        arriving: dict[int, list[Names]] = {}
        for previous, step, following in zip([steps[0], *steps], steps, [*steps[1:], steps[0]]):
            if (other := arriving.get(step.offset)) is not None:
                is_joined = previous.opname not in _DEAD_ENDS and len(other) == len(self._stack)
                self._stack = [x | y for x, y in zip(other, self._stack)] if is_joined else other
            if step.opcode in _JUMPS:
                effect = dis.stack_effect(step.opcode, step.arg, jump=True)
                arriving[step.argval] = [*self._stack, _NONE][: len(self._stack) + effect]
            if step.opname in ("KW_NAMES", "CALL_KW"):
                is_call = step.opname == "CALL_KW"
                self._keywords = previous.argval if is_call else self._code.co_consts[step.arg or 0]
            self._run(step, dis.stack_effect(step.opcode, step.arg, jump=False))
            if "LOAD_" in step.opname and following.opname not in (*_ATTRIBUTE_LOADS, "STORE_ATTR"):
                self._uses.bare.update(*self._stack[-2:])

    def _take(self, count: int) -> list[Names]:
        """An exception's handler begins with places that were never seen."""
        return [self._stack.pop() if self._stack else _NONE for _ in range(count)][::-1]

    def _change(self, names: Names, method: str) -> None:
        self._uses.changed.update((name, method) for name in names)

    def _give(self, name: str, sources: Iterable[str]) -> None:
        self._uses.flows.update((name, source) for source in sources)

    def _run(self, step: dis.Instruction, effect: int) -> None:
        op, value, count = step.opname, step.argval, step.arg or 0
        if op in _ATTRIBUTE_LOADS or op in ("STORE_ATTR", "DELETE_ATTR"):
            self._attribute(op, value, effect)
        elif op.endswith(("_GLOBAL", "_NAME", "_DEREF")) or "_FAST" in op:
            self._variable(op, value, effect)
        elif op in ("CALL", "CALL_KW"):
            first, second, *arguments = self._take(count + 2 + (op == "CALL_KW"))
            self._call(first | second, arguments[:count])
        elif op == "CALL_FUNCTION_EX":
            everything = _NONE.union(*self._take(1 - effect))
            self._call(everything | {PARTIAL}, [everything])
        elif op in ("STORE_SUBSCR", "STORE_SLICE", "DELETE_SUBSCR"):
            self._change(self._take(-effect)[op != "DELETE_SUBSCR"], "__setitem__")
        elif op.startswith("BINARY_"):
            left, symbol = self._take(1 - effect)[0], step.argrepr
            if is_in_place := symbol.endswith("="):
                self._change(left, _IN_PLACE.get(symbol, "__itruediv__"))
            self._stack.append(left if is_in_place or symbol in ("", "[]") else _NONE)
        elif op in ("COPY", "SWAP"):
            places = self._take(count)
            if op == "SWAP":
                places[0], places[-1] = places[-1], places[0]
            self._stack += places + places[:effect]
        elif op in ("FOR_ITER", "UNPACK_SEQUENCE", "UNPACK_EX", "GET_ITER"):
            self._stack += self._take(1) * (effect + 1)
            self._give(".0", self._stack[-1] if op == "GET_ITER" else ())  # A comprehension's.
        elif op in ("RETURN_VALUE", "YIELD_VALUE"):
            self._stack += (result := self._take(1))[: op == "YIELD_VALUE"]
            for name in (_RESULTS, f".{self._code.co_name}"):
                self._give(name, result[0])
        elif isinstance(value, CodeType):
            self._uses.inner.append(value)
            _Reader(self._uses, value).read()
            self._stack.append(frozenset([value.co_name]))
        elif effect > 0:
            if op == "LOAD_CONST" and isinstance(value, str):
                self._uses.attributes.add(value)  # It may be meant for `getattr`.
            self._stack += [_NONE] * effect
        elif op.startswith(("POP_", "END_")) or step.opcode in _JUMPS:
            self._take(-effect)
        elif effect < 0:
            self._stack.append(_NONE.union(*self._take(1 - effect)))

    def _attribute(self, op: str, name: str, effect: int) -> None:
        self._uses.attributes.add(name)
        if op in _ATTRIBUTE_LOADS:
            taken = 3 if op == "LOAD_SUPER_ATTR" else 1
            owner = self._take(taken)[0]
            if name in CHANGING_METHODS:
                self._change(owner, name)
            names = (owner if name in _GIVE_A_PART else _NONE) | {f".{name}"}
            if name in CHANGING_METHODS and owner & {"list", "dict", "set"}:
                names |= {"setitem"}  # As in `list.append(log, line)`.
            self._stack += [names] * (taken + effect)
            return
        *values, owner = self._take(-effect)
        self._uses.assigned.add(f".{name}")
        self._change(owner, "__setattr__")
        self._give(f".{name}", _NONE.union(*values))

    def _variable(self, op: str, names: str | tuple[str, str], effect: int) -> None:
        if isinstance(names, tuple):  # Two instructions in one.
            self._variable(op[: op.index("_FAST")], names[0], 1)
            self._variable("STORE" if op.endswith("STORE_FAST") else "LOAD", names[1], 1)
        elif op.startswith(("LOAD", "IMPORT")):
            if op == "LOAD_GLOBAL":
                self._uses.globals.add(names)
            self._take(-effect)
            self._stack += [frozenset([names])] * effect
        else:
            if op.endswith("_GLOBAL"):
                self._uses.assigned_globals.add(names)
            elif op.endswith("_DEREF"):
                self._uses.assigned.add(names)
            self._give(names, self._take(1)[0] if op.startswith("STORE") else ())

    def _call(self, callee: Names, arguments: list[Names]) -> None:
        keywords, self._keywords = self._keywords, ()
        positional = arguments[: len(arguments) - len(keywords)]
        for keyword, names in zip(keywords, arguments[len(positional) :]):
            self._give(keyword, names)
            self._change(names if keyword == "out" else _NONE, "__setitem__")
        self._uses.calls.append((callee, positional))
        if len(positional) > 1:
            # As with `map`, the first may be a function that gets the others.
            self._uses.calls.append((positional[0] | {PARTIAL}, positional[1:]))
        words = {name.lstrip(".") for name in callee}
        if positional and words & _CHANGE_THEIR_FIRST_ARGUMENT:
            self._change(positional[0], "__setitem__")
        parts = callee.union(*positional) if words & _GIVE_A_PART else _NONE
        if positional and "partial" in words:
            parts = positional[0] | {PARTIAL}
        self._stack.append(parts | {_RESULTS})
