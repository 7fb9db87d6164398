"""Copying weights between models whose layers share names."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ceras.layers import Layer
from ceras.layers.base.internals import (
    inner_layers,
    own_weights,
)
from ceras.models.model import Model
from ceras.session import Variable


@dataclass
class TransferReport:
    """What `transfer_weights` did. Each list holds paths such as `"backbone/conv1/kernel"`."""

    copied: list[str] = field(default_factory=list)
    """The target's weights that were copied."""
    mismatched: list[str] = field(default_factory=list)
    """The target's weights whose namesake has another shape."""
    missing: list[str] = field(default_factory=list)
    """The target's weights with no namesake, or with several that fit equally."""
    unused: list[str] = field(default_factory=list)
    """The source's weights that are nobody's namesake."""

    def __str__(self) -> str:
        others = [
            f"{key}: {', '.join(x)}" for key, x in vars(self).items() if x and key != "copied"
        ]
        return "\n".join([f"copied: {len(self.copied)} weights", *others])


class _Entry(NamedTuple):
    models: tuple[str, ...]
    """The names of the nested models around the layer."""
    key: tuple[object, ...]
    path: str
    weight: Variable


def _named_weights(layer: Layer) -> Iterator[tuple[tuple[str, ...], Variable]]:
    yield from (((weight.name,), weight) for weight in own_weights(layer))
    if not isinstance(layer, Model):
        for inner in inner_layers(layer):
            yield from (((inner.name, *names), x) for names, x in _named_weights(inner))


def _entries(layer: Layer, place: tuple[str, ...] = ()) -> Iterator[_Entry]:
    seen: Counter[tuple[str, ...]] = Counter()
    for names, weight in _named_weights(layer):
        # Inside a layer, the numbers of automatic names differ from one instance to the next.
        stems = tuple(re.sub(r"_\d+$", "", name) for name in names)
        seen[stems] += 1
        key = (place[-1:], stems, seen[stems])
        yield _Entry(place[:-1], key, "/".join((*place, *names)), weight)
    if isinstance(layer, Model):
        for inner in inner_layers(layer):
            yield from _entries(inner, (*place, inner.name))


def _by_key(role: str, model: Layer) -> dict[tuple[object, ...], list[_Entry]]:
    if not isinstance(model, Layer):
        raise TypeError(
            f"The {role} must be a model, but got {model!r}. For a file, load it first."
        )
    if not model.built:
        raise ValueError(
            f"The {role} {model.name!r} has no weights yet. Build it, or call it once."
        )
    groups = defaultdict(list)
    for entry in {id(entry.weight): entry for entry in _entries(model)}.values():
        groups[entry.key].append(entry)
    return groups


def _namesake(entry: _Entry, rivals: list[_Entry], offered: list[_Entry]) -> _Entry | None:
    """Where several nested models use one name, the names of those models decide."""
    for depth in range(len(entry.models) + 2):
        ours, theirs = (
            [x for x in group if x.models[::-1][:depth] == entry.models[::-1][:depth]]
            for group in (rivals, offered)
        )
        if len(ours) == len(theirs) == 1:
            return theirs[0]
    return None


def transfer_weights(source: Layer, target: Layer) -> TransferReport:
    """Copies each weight of `source` to the one of `target` with its name and shape.

    A weight is named by its layer and its own name, in whichever nested model the layer lies. The
    result has the lists `copied`, `mismatched`, `missing` and `unused`, and prints as a summary.
    """
    offered, wanted = _by_key("source", source), _by_key("target", target)
    report, used, copies = TransferReport(), set(), []
    for key, rivals in wanted.items():
        for entry in rivals:
            if (match := _namesake(entry, rivals, offered.get(key, []))) is None:
                report.missing.append(entry.path)
                continue
            used.add(id(match))
            if match.weight.shape == entry.weight.shape:
                report.copied.append(entry.path)
                copies.append((entry.weight, match.weight.numpy()))
            else:
                report.mismatched.append(entry.path)
    report.unused = [x.path for group in offered.values() for x in group if id(x) not in used]
    for weight, value in copies:
        weight.assign(value)
    return report
