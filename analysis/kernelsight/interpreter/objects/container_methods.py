"""The methods of lists, sets, dicts, tuples and strings."""

from __future__ import annotations

import re

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.signals import Undecided
from kernelsight.interpreter.core.truth import equal
from kernelsight.interpreter.core.unknowns import Opaque, as_dim
from kernelsight.interpreter.core.values import Arguments, Native, Val, is_constant
from kernelsight.interpreter.objects.containers import Dict, List
from kernelsight.interpreter.objects.sequences import any_item, expose, forced_items, has_gap, items_of
from kernelsight.interpreter.syntax.arithmetic import MOST_CHARACTERS
from kernelsight.sizes import Rest, fresh, product

_UNBOUNDED_STRING_METHODS = frozenset({"center", "ljust", "rjust", "zfill", "expandtabs", "format_map"})


@LIBRARY.function("builtins.list.append", "builtins.list.add", forces=False)
def append(frame: Frame, self: List, item: Val) -> None:
    self.collect(frame, item)


@LIBRARY.function("builtins.list.extend", "builtins.list.update")
def extend(frame: Frame, self: List, items: Val) -> None:
    self.extend(frame, items_of(frame, items))


@LIBRARY.function("builtins.list.union")
def union(frame: Frame, self: List, *others: Val) -> List:
    return List(frame, [item for side in (self, *others) for item in items_of(frame, side)], "set")


@LIBRARY.function("builtins.list.insert")
def insert(frame: Frame, self: List, index: Val, item: Val) -> None:
    items = items_of(frame, self)
    if type(index) is not int or has_gap(items[:index] if index >= 0 else items[index:]):
        self.blur(frame, item)
    else:
        self.replace(frame, (*items[:index], item, *items[index:]))


@LIBRARY.function("builtins.list.pop")
def pop(frame: Frame, self: List, index: Val = -1) -> Val:
    items = items_of(frame, self)
    if type(index) is int:
        kept = list(expose(frame, items, max(index + 1, 0), max(-index, 0)))
        if -len(kept) <= index < len(kept):
            item = kept.pop(index)
            self.replace(frame, tuple(kept))
            return item
    self.blur(frame)
    return any_item(frame, items)


@LIBRARY.function("builtins.list.index", "builtins.tuple.index")
def index_of(frame: Frame, self: Val, item: Val) -> int:
    items = items_of(frame, self)
    for position, candidate in enumerate(items):
        answer = equal(frame, item, candidate)
        if answer is True and not has_gap(items[:position]):
            return position
        if answer is not False:
            break
    raise Undecided


@LIBRARY.function("builtins.list.remove", "builtins.list.discard")
def remove(frame: Frame, self: List, item: Val) -> None:
    try:
        pop(frame, self, index_of(frame, self, item))
    except Undecided:
        self.blur(frame)


@LIBRARY.function("builtins.list.reverse")
def reverse(frame: Frame, self: List) -> None:
    self.replace(frame, items_of(frame, self.subscript(frame, slice(None, None, -1))))


@LIBRARY.function("builtins.list.count", "builtins.tuple.count")
def count(frame: Frame, self: Val, item: Val) -> Val:
    items = items_of(frame, self)
    answers = [equal(frame, item, candidate) for candidate in items if not has_gap((candidate,))]
    if has_gap(items) or not all(type(answer) is bool for answer in answers):
        return fresh(low=0)
    return answers.count(True)


@LIBRARY.function("builtins.list.sort")
def sort(frame: Frame, self: List, **options: Val) -> None:
    self.replace(frame, LIBRARY.rules["builtins.sorted"](frame, Arguments([self], options)).items(frame))


@LIBRARY.function(
    "builtins.list.popleft", "builtins.list.difference_update", "builtins.list.intersection_update"
)
def reorder(frame: Frame, self: List, *arguments: Val, **options: Val) -> Val:
    self.blur(frame)
    return Opaque()


@LIBRARY.function("builtins.list.clear")
def clear_list(frame: Frame, self: List) -> None:
    self.replace(frame, ())


@LIBRARY.function("builtins.list.copy")
def copy_list(frame: Frame, self: List) -> List:
    return List(frame, self.items(frame), self.kind)


@LIBRARY.function("builtins.tuple.numel")
def numel(frame: Frame, self: tuple[Val, ...]) -> Val:
    """`torch.Size` is a tuple to us."""
    return product_of(frame, self)


@LIBRARY.function("math.prod", "numpy.prod")
def product_of(frame: Frame, factors: Val) -> Val:
    dims = [item.numel if isinstance(item, Rest) else as_dim(item) for item in forced_items(frame, factors)]
    known = [dim for dim in dims if dim is not None]
    if len(known) < len(dims):
        raise Undecided
    return product(known)


@LIBRARY.function("builtins.dict.get", forces=False)
def get(frame: Frame, self: Dict, key: Val, default: Val = None) -> Val:
    return self.get(frame, frame.force(key), default)


@LIBRARY.function("builtins.dict.pop", forces=False)
def pop_key(frame: Frame, self: Dict, key: Val, default: Val = UNBOUND) -> Val:
    value = self.get(frame, key := frame.force(key), default)
    self.set_item(frame, key, UNBOUND)
    return Opaque() if value is UNBOUND else value


@LIBRARY.function("builtins.dict.setdefault", forces=False)
def setdefault(frame: Frame, self: Dict, key: Val, default: Val = None) -> Val:
    value = self.get(frame, key := frame.force(key), default)
    self.set_item(frame, key, value)
    return value


@LIBRARY.function("builtins.dict.update", forces=False)
def update(frame: Frame, self: Dict, other: Val = (), /, **entries: Val) -> None:
    self.update(frame, other)
    self.update(frame, tuple(entries.items()))


@LIBRARY.function("builtins.dict.fromkeys")
def from_keys(frame: Frame, keys: Val, value: Val = None) -> Dict:
    items = forced_items(frame, keys)
    return Dict(frame, open=True) if has_gap(items) else Dict(frame, [(key, value) for key in items])


@LIBRARY.function("builtins.dict.popitem")
def pop_item(frame: Frame, self: Dict) -> Val:
    clear_dict(frame, self)
    self.escape(frame)
    return Opaque()


@LIBRARY.function("builtins.dict.keys")
def keys(frame: Frame, self: Dict) -> List:
    return List(frame, self.listed(frame, 0))


@LIBRARY.function("builtins.dict.values")
def values(frame: Frame, self: Dict) -> List:
    return List(frame, self.listed(frame, 1))


@LIBRARY.function("builtins.dict.items")
def entries(frame: Frame, self: Dict) -> List:
    return List(frame, self.listed(frame, slice(None)))


@LIBRARY.function("builtins.dict.copy")
def copy_dict(frame: Frame, self: Dict) -> Dict:
    return Dict(frame, self.entries(frame.facts), self.open)


@LIBRARY.function("builtins.dict.clear")
def clear_dict(frame: Frame, self: Dict) -> None:
    for key in list(self.cells):
        frame.write(self.cells, key, UNBOUND)


def is_plain_format(template: str) -> bool:
    """Whether a format reads no attribute of its values, and cannot ask for a huge width."""
    return not re.search(r"\{[^}]*([{\[]|\.[^\d]|\d{3})", template)


def string_method(text: str, name: str) -> Val:
    if name.startswith("_") or name in _UNBOUNDED_STRING_METHODS or not hasattr(text, name):
        return NotImplemented

    def call(frame: Frame, arguments: Arguments) -> Val:
        given = [frame.force(value) for value in arguments.positional]
        iterables = (List, Dict) if name == "join" else List
        given = [forced_items(frame, value) if isinstance(value, iterables) else value for value in given]
        keywords = {key: frame.force(value) for key, value in arguments.keywords.items()}
        if arguments.open or not is_constant((*given, *keywords.values())):
            return Opaque(scalar=True)
        if name == "format" and not is_plain_format(text):
            return Opaque(scalar=True)
        try:
            result = getattr(text, name)(*given, **keywords)
        except (TypeError, ValueError, LookupError):
            return Opaque()
        if type(result) is str and len(result) > MOST_CHARACTERS:
            return Opaque(scalar=True)
        return List(frame, result) if type(result) is list else result

    return Native(call)
