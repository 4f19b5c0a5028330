"""From symbolic arguments and a sample of sizes to the arguments of a concrete call."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace

from kernelsight.interpreter.core.conditions import Condition, Truth, decide
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val, is_constant
from kernelsight.sizes import Dim, Facts, Rest, Size
from kernelsight.tensors.conventions import is_device_name, is_dtype_name
from kernelsight.tensors.dtypes import DTYPES, DType
from kernelsight.tensors.tensor import Tensor
from kernelsight.trials.entries import EntryCall
from kernelsight.trials.evaluation import Sample
from kernelsight.trials.meanings import holds_boundaries, holds_indices, is_flag_name, usual_number
from kernelsight.trials.shapes import Shapes
from kernelsight.witness import Contents, Input, Inputs, TensorInput, Trial, Written

_FLOATS = ("float32", "float16", "bfloat16", "float64", "float8_e4m3fn", "int8", "uint8", "int32", "int64")
MOST_ITEMS = 8
_INTEGERS = ("int64", "int32")


@dataclass(frozen=True)
class Change:
    """What is to be different about one tensor of a call."""

    dtype: str | None = None
    contents: Contents | None = None
    shape: tuple[int, ...] | None = None
    strided: bool = False
    """A view that takes every other element of its last axis."""
    padded: bool = False
    """A view that takes the first half of each row."""
    strides: tuple[int, ...] | None = None
    requires_grad: bool = False

    def applied(self, tensor: TensorInput) -> TensorInput:
        shape = tensor.shape if self.shape is None else self.shape
        strides = self.strides or tensor.strides
        if self.strided or self.padded:
            steps = [2]
            for length in reversed(shape[1:]):
                steps.insert(0, steps[0] * length)
            strides = (*steps[:-1], 1 if self.padded else 2)
        dtype, contents = self.dtype or tensor.dtype, self.contents or tensor.contents
        tensor = replace(tensor, requires_grad=self.requires_grad or tensor.requires_grad)
        return replace(tensor, shape=shape, strides=strides, dtype=dtype, contents=contents)


def tensor_in(value: Val) -> Tensor | None:
    """The tensor that an argument is, or was taken for."""
    tensor = value.parts.get(Tensor) if isinstance(value, Opaque) else value
    return tensor if isinstance(tensor, Tensor) else None


def sizes_of(value: Val, facts: Facts) -> Iterator[Dim]:
    if tensor := tensor_in(value):
        for part in facts.shape(tensor.shape):
            yield from (part.numel, part.count) if isinstance(part, Rest) else (part,)
    if isinstance(value, Size):
        yield value
    elif isinstance(value, Opaque) and value.used_as_size:
        yield value.size


@dataclass
class Uses:
    """What the code that an entry runs shows of its arguments, by parameter."""

    shapes: Shapes
    pointers: set[str] = field(default_factory=set)
    """Those that are tensors, though the entry never asks them anything."""
    contents: dict[str, Contents] = field(default_factory=dict)
    """Of the tensors of indices."""
    sizes: set[str] = field(default_factory=set)
    """The scalars that some size or position depends on."""


def trial_of(
    entry: EntryCall,
    facts: Facts,
    sample: Sample,
    changes: Mapping[str, Change | Input],
    uses: Uses | None = None,
) -> Trial:
    """A change that is an `Input` takes the place of the argument."""
    uses = uses or Uses(Shapes(facts, sample))
    arguments = _Call(entry, facts, uses, changes).inputs()
    constructor = entry.constructor and _Call(entry.constructor, facts, uses, {}).inputs()
    return Trial(entry.function.module.file.path, entry.name, arguments, constructor, entry.backward)


class _Call:
    def __init__(
        self, entry: EntryCall, facts: Facts, uses: Uses, changes: Mapping[str, Change | Input]
    ) -> None:
        self.entry = entry
        self.facts = facts
        self.uses = uses
        self.changes = changes
        # Kernels multiply their operands, which takes one type.
        asked = (each.dtype for each in changes.values() if isinstance(each, Change))
        self.floats = (*[name for name in asked if name in ("float16", "bfloat16")], *_FLOATS)

    def inputs(self) -> Inputs:
        given = []
        for name, value in self.entry.arguments.items():
            default, change = self.entry.function.default(name), self.changes.get(name, Change())
            if not isinstance(change, Change):
                given.append((name, change))
            elif default is UNBOUND or name in self.changes or self._is_asked_for(value):
                each = self._input(name, value, change)
                if not (is_constant(default) and repr(each) == repr(default)):
                    given.append((name, each))
        return tuple(given)

    def _is_asked_for(self, value: Val) -> bool:
        """Whether the path needs anything of an argument that has a default."""
        if not isinstance(value, Opaque) or value.default is UNBOUND or type(value.default) is int:
            return True
        keys = value, ("is", value, None), ("true", value)
        return any(key in self.facts.known for key in keys)

    def _input(self, name: str, value: Val, change: Change) -> Input:
        written = self.entry.function.signature.parameters[name].annotation
        annotation = ast.unparse(written) if written else ""
        known = self.facts.known.get(value, value) if isinstance(value, Opaque) else value
        if is_constant(known):
            return known  # type: ignore[no-any-return]
        if isinstance(known, DType):
            return Written(f"torch.{admitted(known, (*self.floats, *DTYPES), self.facts)[0]}")
        is_tensor = "Tensor" in annotation or name in self.uses.pointers or isinstance(known, Tensor)
        if is_tensor or (tensor_in(value) and not self._is_scalar(name, annotation, value)):
            return change.applied(self._tensor(name, annotation, value))
        if isinstance(value, Opaque):
            return self._unknown(name, annotation, value)
        return self.uses.shapes.at(value) if isinstance(value, Size) else None

    def _is_scalar(self, name: str, annotation: str, value: Opaque) -> bool:
        """An unknown is given a tensor as soon as anything asks whether it is one."""
        is_number = value.used_as_size or ("true", value) in self.facts.known
        is_flag = annotation == "bool" or type(value.default) is bool or is_flag_name(name)
        return value.scalar or is_number or is_flag or usual_number(name, annotation) is not None

    def _unknown(self, name: str, annotation: str, value: Opaque) -> Input:
        if is_dtype_name(name) and "str" not in annotation:
            return Written(f"torch.{self.floats[0]}")
        if is_device_name(name):
            return Written("torch.empty(0).device")
        is_true = decide(Condition(("true", value)), self.facts)
        if "bool" in annotation or type(value.default) is bool:
            return bool(is_true)
        if name not in self.uses.sizes and (usual := usual_number(name, annotation)) is not None:
            return usual or (0.5 if is_true else usual)
        if value.used_as_size and (is_true is not False or name in self.uses.sizes):
            return self.uses.shapes.at(value.size)
        fields = {key: part for key, part in value.parts.items() if type(key) is str and key.isidentifier()}
        items = {key[0]: part for key, part in value.parts.items() if type(key) is tuple and len(key) == 1}
        if items and not fields and all(type(key) is int and 0 <= key < MOST_ITEMS for key in items):
            return tuple(self._item(items.get(at)) for at in range(max(items) + 1))
        if fields:
            listed = (f"{key}={self._field(key, part)!r}" for key, part in fields.items())
            return Written(f"__import__('types').SimpleNamespace({', '.join(listed)})")
        if not is_true and self._may_be_absent(name, annotation, value):
            return None
        return 1 if "int" in annotation else bool(is_true)

    def _may_be_absent(self, name: str, annotation: str, value: Opaque) -> bool:
        """Whether the entry provides for None, and the path has not ruled it out."""
        tests = (each for each in ast.walk(self.entry.function.node) if isinstance(each, ast.Compare))
        is_tested = any(ast.unparse(each) in (f"{name} is None", f"{name} is not None") for each in tests)
        is_optional = is_tested or "None" in annotation or "Optional" in annotation
        return is_optional and decide(Condition(("is", value, None)), self.facts) is not False

    def _item(self, value: Val) -> int:
        return int(self.uses.shapes.at(value.size)) if isinstance(value, Opaque) and value.used_as_size else 1

    def _field(self, name: str, value: Val) -> object:
        if not isinstance(value, Opaque):
            return value if is_constant(value) else None
        usual = usual_number(name, "")
        return self.uses.shapes.at(value.size) if value.used_as_size and usual is None else usual

    def _tensor(self, name: str, annotation: str, value: Val) -> TensorInput:
        tensor, contents = tensor_in(value), self.uses.contents.get(name)
        shape = self.uses.shapes.of(name, tensor)
        if contents is None and holds_indices(name, annotation):
            contents = Contents("indices", 1)
        if "BoolTensor" in annotation:
            choices: tuple[str, ...] = ("bool",)
        elif contents is None:
            choices = self.floats
        else:
            choices = _INTEGERS[::-1] if "IntTensor" in annotation or holds_boundaries(name) else _INTEGERS
        dtype = admitted(tensor.dtype, (*choices, *DTYPES), self.facts)[0] if tensor else choices[0]
        needs_grad = self.entry.backward and DTYPES[dtype].category == "float" and contents is None
        return TensorInput(shape, dtype, None, contents or Contents(), needs_grad)


def admitted(dtype: DType, choices: tuple[str, ...], facts: Facts) -> tuple[str, ...]:
    """Those of `choices` that the path's tests of a type allow. If they allow none, the first."""
    known = facts.known.get(dtype, dtype)
    if isinstance(known, DType) and known.known and known.name:
        return (known.name,)
    tests = [
        Condition(key, holds)
        for key, holds in facts.known.items()
        if type(key) is tuple and key[0] in ("is", "all") and type(holds) is bool
    ]
    allowed = (
        name for name in choices if all(_holds_for(test, dtype, DTYPES[name]) is not False for test in tests)
    )
    return tuple(allowed) or choices[:1]


def _holds_for(truth: Truth, dtype: DType, choice: DType) -> bool | None:
    if isinstance(truth, bool):
        return truth
    answer = None
    match truth.key:
        case ("all", left, right):
            answers = _holds_for(left, dtype, choice), _holds_for(right, dtype, choice)
            answer = False if False in answers else None if None in answers else True
        case ("is", tested, other) if tested is dtype:
            answer = other is choice if getattr(other, "known", True) else None
    return None if answer is None else answer == truth.holds
