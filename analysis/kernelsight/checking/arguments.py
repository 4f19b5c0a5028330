"""Arguments that stand for any call, made from a function's signature alone."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping
from contextlib import suppress

from kernelsight.checking.foreign import foreign_origin
from kernelsight.checking.size_comments import declared_for
from kernelsight.checking.specs import SpecReader
from kernelsight.interpreter.core.deferred import settled
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Class
from kernelsight.interpreter.objects.containers import Dict
from kernelsight.interpreter.objects.functions import Function
from kernelsight.interpreter.objects.records import fields_of
from kernelsight.interpreter.objects.sequences import unknown_items
from kernelsight.results import UsageError
from kernelsight.sizes import Assumed, Assumption, Kind, Symbol, default_of
from kernelsight.tensors.annotations import declared_tensor
from kernelsight.tensors.conventions import is_config_name
from kernelsight.tensors.tensor import Tensor, unknown_tensor
from kernelsight.trials.options import Given, Options

MOST_SHOWN = 40
_OPTIONAL = re.compile(r"(typing\.)?Optional|\| *None|None *\|")
_TENSOR = re.compile(r"""["']?(torch\.)?(Float|Long|Bool|Int|Half)?Tensor["']?""")


def symbolic_arguments(
    frame: Frame,
    function: Function,
    given: dict[str, Val],
    kind: Kind,
    sizes: Mapping[str, int] | None = None,
) -> dict[str, Val]:
    """A value for each parameter that is not `given`. `kind` is PARAMETER for a constructor's.

    `sizes` stand in for those that comments and settings give.
    """
    signature = function.signature
    declared = declared_for(frame.run.program.index, function.module, function.node)
    sizes = declared.sizes if sizes is None else sizes
    values = dict(given)
    reader = SpecReader(sizes)
    for name, node in declared.values.items():
        if name in signature.parameters and name not in values:
            with suppress(UsageError):  # Sizes from elsewhere may make a dim negative.
                values[name] = reader.value(node, name, name)
    if len(values) > len(given):
        values = {
            name: size for name, size in reader.symbols.items() if name in signature.parameters
        } | values
    for name, parameter in signature.parameters.items():
        if name not in values:
            values[name] = _sized(frame, name, _argument(frame, function, parameter, kind), sizes)
    if signature.star:
        values.setdefault(signature.star, () if kind is Kind.PARAMETER else unknown_items())
    if signature.double_star:
        values.setdefault(signature.double_star, Dict(frame, open=kind is not Kind.PARAMETER))
    return values


def option_values(frame: Frame, function: Function, options: Options) -> dict[str, Val]:
    return {
        name: _present(frame, function, name) if setting is Given.PRESENT else setting
        for name, setting in options.items()
    }


def _present(frame: Frame, function: Function, name: str) -> Val:
    written = function.signature.parameters[name].annotation
    annotation = _OPTIONAL.sub("", function.module.file.segment(written)).strip("[] ") if written else ""
    if _TENSOR.fullmatch(annotation):
        return unknown_tensor(name, Kind.INPUT)
    value = Opaque(name, Kind.INPUT, scalar=annotation in ("int", "float", "str"))
    frame.run.facts = frame.facts.knowing(("is", value, None), False).knowing(("true", value), True)
    return value


def _sized(frame: Frame, name: str, value: Val, sizes: Mapping[str, int]) -> Val:
    """An argument with the user's size for it, or for its fields: `hidden_size` is also a config's."""
    if name in sizes and not isinstance(value, Tensor) and frame.presume(_given(name, sizes)):
        return sizes[name]
    if isinstance(value, Opaque) and not value.scalar:
        for key in sorted(sizes, key=lambda key: "." in key):
            owner, _, field = key.rpartition(".")
            is_its_field = owner == name or (not owner and is_config_name(name))
            if is_its_field and frame.presume(_given(key, sizes)):
                value.parts[field] = sizes[key]
    return value


def _given(name: str, sizes: Mapping[str, int]) -> Assumption:
    return Assumption(Assumed.GIVEN_SIZE, f"{name}={sizes[name]}")


def default_assumption(function: Function, name: str) -> Assumption:
    written = ast.unparse(function.signature.defaults[name])
    return default_of(name, written if len(written) <= MOST_SHOWN else "…")


def _argument(frame: Frame, function: Function, parameter: ast.arg, kind: Kind) -> Val:
    name, default = parameter.arg, function.default(parameter.arg)
    annotation = function.module.file.segment(parameter.annotation) if parameter.annotation else ""
    if type(default) is int and (annotation == "int" or kind is Kind.PARAMETER or not annotation):
        return Symbol(name, Kind.PARAMETER, default=default).size
    if origin := foreign_origin(function, parameter):
        return Opaque(name, kind, default, origin=origin)
    if default is UNBOUND:
        if declared := declared_tensor(frame, function.node, parameter.annotation, name):
            return declared
        if _TENSOR.fullmatch(annotation):
            return unknown_tensor(name, Kind.INPUT)
        if annotation == "int":
            return Symbol(name, kind).size
        if kind is Kind.PARAMETER and annotation.isidentifier():
            return _config(frame, function, name, annotation)
    elif kind is Kind.PARAMETER and frame.presume(default_assumption(function, name)):
        # Layer classes, flags and optional parts are taken as the author's defaults have them.
        return default
    scalar = annotation in ("float", "bool", "str") or type(default) in (int, float, bool, str)
    return Opaque(name, kind, default, scalar=scalar)


def _config(frame: Frame, function: Function, name: str, annotation: str) -> Opaque:
    """An unknown whose integer fields have the defaults of its dataclass, if that is in the same file."""
    config = Opaque(name, Kind.PARAMETER, scalar=annotation in ("float", "bool", "str"))
    cls = frame.run.program.member(function.module, annotation)
    if isinstance(cls, Class) and cls.module is function.module and cls.lookup("__post_init__") is UNBOUND:
        for field in fields_of(cls):
            if type(default := settled(cls.lookup(field))) is int and default > 0:
                config.part(field, f".{field}").default = default
    return config
