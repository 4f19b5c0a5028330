"""What a config object holds: its class is interpreted with small sizes, so that derived fields follow."""

import ast
import re
from collections.abc import Callable, Collection
from contextlib import suppress

from kernelsight.checking import Analyser
from kernelsight.checking.explorer import Explorer
from kernelsight.interpreter.core.deferred import settled
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.operations import attribute, call_with, subscript
from kernelsight.interpreter.core.signals import Fault, OutOfSteps, Raised, Undecided
from kernelsight.interpreter.core.values import Val, is_constant
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.interpreter.objects.containers import Dict, List
from kernelsight.interpreter.objects.functions import Function
from kernelsight.reproducer.evidence import library_name
from kernelsight.reproducer.layers.drafts import Code, Record, parts_of
from kernelsight.slicing.origins import Defined, Origins

Shrink = Callable[[str, int], int]

_STEPS = 40_000
_MOST_DEPTH = 4
_UNKNOWN = object()
_SIGNALS = (Fault, OutOfSteps, Raised, Undecided, RecursionError)


def is_config(name: str) -> bool:
    return bool(re.search(r"(^|_)(config|cfg)$", name))


class ConfigUses:
    """What any part of a slice asks of a config, since one is handed down to the layers inside."""

    def __init__(self, code: ast.AST, name: str) -> None:
        self.read: dict[str, None] = {}
        self.called: dict[str, None] = {}
        self.probed: dict[str, None] = {}
        """With `hasattr` or `getattr`, so that the code copes without them."""

        def is_owner(node: ast.expr) -> bool:
            owner = getattr(node, "id", None) or getattr(node, "attr", "")
            return owner == name or (is_config(name) and is_config(owner))

        for node in ast.walk(code):
            match node:
                case ast.Call(ast.Attribute(owner, method)) if is_owner(owner):
                    self.called[method] = None
                case ast.Call(ast.Name("hasattr" | "getattr"), [owner, ast.Constant(str(field)), *_]):
                    self.probed.update({field: None} if is_owner(owner) else {})
                case ast.Attribute(owner, field) if is_owner(owner) and field not in self.called:
                    self.read[field] = None


def dataclass_of(origins: Origins, parameter: ast.arg) -> Defined | None:
    """The project's dataclass that a parameter is annotated with, unless in a container."""
    if parameter.annotation is None or re.search(r"(?<!Optional)\[", ast.unparse(parameter.annotation)):
        return None
    for origin, node in _annotated(origins, parameter).items():
        if any("dataclass" in ast.unparse(decorator) for decorator in node.decorator_list):
            return origin
    return None


def config_class(origins: Origins, parameter: ast.arg, user: str, fields: Collection[str]) -> Defined | None:
    """Of the annotated class and the file's config classes, the one that declares most of the fields."""
    annotated = _annotated(origins, parameter)
    imported = (origins.of_name(origins.home, name) for name in origins.home.bindings if "Config" in name)
    modules = dict.fromkeys(each.module for each in [*annotated, *imported] if isinstance(each, Defined))
    nearby = {
        Defined(module, name): node
        for module in modules
        if module.path.parent == origins.home.path.parent
        for name, node in module.definitions.items()
        if name.endswith("Config") and isinstance(node, ast.ClassDef)
    }

    def fitness(origin: Defined) -> tuple[int, bool, bool, int]:
        words = set(re.findall(r"\w+(?=[:\"]| ?=)", origin.module.file.segment(classes[origin])))
        stem = origin.name.removesuffix("Config")
        # Inherited fields are not counted, so an annotation is overruled only by a clear margin.
        declared = len(words.intersection(fields)) + (origin in annotated) * (len(fields) // 2)
        return declared, origin in annotated, user.startswith(stem), len(stem)

    classes = annotated | nearby
    return max(classes, key=fitness, default=None)


def _annotated(origins: Origins, parameter: ast.arg) -> dict[Defined, ast.ClassDef]:
    names = ast.walk(parameter.annotation) if parameter.annotation else ()
    found = (origins.of_name(origins.home, node.id) for node in names if isinstance(node, ast.Name))
    return {
        origin: node
        for origin in found
        if isinstance(origin, Defined)
        and isinstance(node := origin.module.definitions.get(origin.name), ast.ClassDef)
    }


def field_values(analyser: Analyser, cls: Defined, fields: list[str], shrink: Shrink) -> dict[str, object]:
    """Those of the fields that an instance has and that can be spelt. An inner config is a `Record`."""
    reader = _Reader(analyser, cls, fields, shrink)
    with suppress(*_SIGNALS):
        value = analyser.concrete_program.global_value(cls.module, cls.name)
        if isinstance(value, Class) and (instance := reader.build(value, 0)):
            return reader.fields_of(instance, 0)
    return {}


class _Reader:
    def __init__(self, analyser: Analyser, cls: Defined, fields: list[str], shrink: Shrink) -> None:
        explorer = Explorer(analyser.concrete_program, cls.module, record=False)
        explorer.steps = _STEPS
        self._frame = explorer.start()
        self._fields, self._shrink = fields, shrink

    def build(self, cls: Class, depth: int) -> Instance | None:
        usual = self._instance(cls, {})
        given: dict[str, Val] = {k: self._shrink(k, v) for k, v in _integer_defaults(cls).items()}
        for name, inner in list(usual.attributes.items()) if usual and depth < _MOST_DEPTH else ():
            if isinstance(name, str) and is_config(name) and isinstance(inner, Instance):
                given[name] = self.build(inner.cls, depth + 1) or inner
        instance = self._instance(cls, given) or usual
        if instance:  # A plain class takes no arguments.
            instance.attributes.update({k: v for k, v in given.items() if k not in instance.attributes})
        return instance

    def _instance(self, cls: Class, keywords: dict[str, Val]) -> Instance | None:
        with suppress(*_SIGNALS):
            if isinstance(instance := self._frame.force(call_with(self._frame, cls, **keywords)), Instance):
                return instance
        return None

    def fields_of(self, instance: Instance, depth: int) -> dict[str, object]:
        values = {}
        for name in self._fields:
            with suppress(*_SIGNALS):
                values[name] = self._plain(attribute(self._frame, instance, name), depth + 1)
        return {name: value for name, value in values.items() if _UNKNOWN not in parts_of(value)}

    def _plain(self, value: Val, depth: int) -> object:
        frame = self._frame
        value = frame.force(value)
        if depth > _MOST_DEPTH:
            return _UNKNOWN
        if type(value) is tuple:
            return tuple(self._plain(item, depth + 1) for item in value)
        if isinstance(value, List):
            return [self._plain(item, depth + 1) for item in value.items(frame)]
        if isinstance(value, Dict):
            entries = value.entries(frame.facts)
            return {key: self._plain(item, depth + 1) for key, item in entries if is_constant(key)}
        if isinstance(value, Instance) and value.has("__getitem__"):  # As a config for each layer has.
            return [self._plain(subscript(frame, value, index), depth + 1) for index in range(2)]
        if isinstance(value, Instance):
            return Record(self.fields_of(value, depth))
        if name := library_name(value, in_kernel=False):
            return Code(name)
        return value if is_constant(value) else _UNKNOWN


def _integer_defaults(cls: Class) -> dict[str, int]:
    initialise = cls.lookup("__init__")
    defaults = {name: settled(cls.lookup(name)) for base in cls.classes() for name in map(str, base.members)}
    if isinstance(initialise, Function):
        own = {name: initialise.default(name) for name in initialise.signature.parameters}
        defaults |= {name: value for name, value in own.items() if value is not UNBOUND}
    return {name: value for name, value in defaults.items() if type(value) is int}
