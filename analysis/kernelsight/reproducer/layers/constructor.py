"""What may be given to a layer's constructor, likeliest first."""

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass

from kernelsight.checking import Analyser
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.reproducer import guesses
from kernelsight.reproducer.definitions import annotation_of, parameters_of
from kernelsight.reproducer.kernels.parameter_uses import Role
from kernelsight.reproducer.layers import configs
from kernelsight.reproducer.layers.drafts import CONSTRUCTOR, OMITTED, Code, FieldsOf, Input, Record, Slot
from kernelsight.reproducer.layers.examples import Examples
from kernelsight.reproducer.layers.sizes import GRID, WIDTH, Sizes, size_of, usual_size
from kernelsight.sizes import Size, as_symbol
from kernelsight.slicing.origins import Origins
from kernelsight.slicing.slices import Slice

_MOST_ITEMS = 16
_MOST_LAYERS = 4
_SEQUENCE = re.compile(r"(?:\w+\.)*(list|tuple|sequence|iterable)(?:\[([\w., ]+)\])?", re.IGNORECASE)
_NORMS = [Code("torch.nn.LayerNorm"), Code("torch.nn.BatchNorm2d")]
# Loading a model sets the first. The others are for a config whose class was not found.
_SET_ON_LOADING: dict[str, object] = {
    "_attn_implementation": "eager",
    "rope_parameters": {"rope_type": "default", "rope_theta": 10000.0},
    "layer_types": ["full_attention"] * 2,
    "is_decoder": False,
    "add_cross_attention": False,
    "output_attentions": False,
    "output_hidden_states": False,
    "chunk_size_feed_forward": 0,
}


@dataclass(frozen=True, slots=True)
class Layer:
    """A class, with the slice that holds it."""

    analyser: Analyser
    origins: Origins
    node: ast.ClassDef
    constructor: ast.FunctionDef | None
    examples: Examples
    found: Slice

    @property
    def takes_images(self) -> bool:
        signs = r"(Conv|Norm|Pool)\w*2d|in_ch(an)?s|conv_(layer|block)|pixel_values"
        return bool(re.search(signs, ast.unparse(self.node)))


class ConstructorOptions:
    def __init__(self, layer: Layer, sizes: Sizes, shrink: configs.Shrink) -> None:
        self._layer, self._sizes, self._shrink = layer, sizes, shrink

    def slots(self, analysed: dict[str, Val]) -> Iterator[tuple[Slot, list[object]]]:
        layer = self._layer
        for parameter, default in parameters_of(layer.constructor)[1:] if layer.constructor else ():
            name, value = parameter.arg, analysed.get(parameter.arg, Opaque())
            if configs.is_config(name) or configs.dataclass_of(layer.origins, parameter):
                yield from self._fields(parameter, value)
                options: list[object] = [FieldsOf(name), *layer.examples.values(name, layer.found.names)]
            elif isinstance(value, Size) and (symbol := as_symbol(value)) and symbol.default is not None:
                size = self._sizes.add(name, _cheaper(name, symbol.default), value)
                yield Slot(CONSTRUCTOR, name), [size]
                continue
            elif default is None or ast.unparse(default) in ("None", "()", "[]"):
                options = self._guesses(name, annotation_of(parameter), value, is_required=default is None)
            elif name.endswith("resolution") and type(value) is tuple:
                yield Slot(CONSTRUCTOR, name), [(self._sizes.add(name, GRID),) * len(value), OMITTED]
                continue
            else:
                options = self._repeated(name, value)
            yield Slot(CONSTRUCTOR, name), [OMITTED] * (default is not None) + options

    def _repeated(self, name: str, value: object) -> list[object]:
        """Code that indexes what is declared as a number expects its caller to give one for each layer."""
        is_indexed = isinstance(value, int | float | Size) and f"{name}[" in self._layer.found.code
        return [[value] * _MOST_LAYERS] * is_indexed

    def _guesses(self, name: str, annotation: str, value: Val, is_required: bool) -> list[object]:
        examples = self._layer.examples.values(name, self._layer.found.names)
        if name in ("device", "dtype"):
            return [Code("DEVICE" if name == "device" else "torch.float32")] * is_required
        if re.fullmatch(r"act(ivation)?_(layer|fn)", name) and "str" not in annotation:
            return [Code("torch.nn.ReLU"), *examples]
        if name == "norm_layer":
            return [*_NORMS[:: -1 if self._layer.takes_images else 1], *examples]
        if "Tensor" in annotation:
            return [Input((WIDTH,)), Input((WIDTH, WIDTH))]
        if (sequence := sequence_guess(self._sizes, name, annotation, value)) is not None:
            return [sequence, *examples, sequence * 2]
        if not annotation and examples and not any(type(each) is int for each in examples):
            return examples
        if re.search(r"\b(int|float|bool)\b|int_or", annotation) or not annotation:
            return [self._scalar(name, annotation, value, is_named=is_required), *examples]
        if "str" in annotation and "act" in name:
            return [*examples, "relu"]
        return [*examples, Code("torch.nn.Identity()") if annotation.endswith("nn.Module") else None]

    def _scalar(self, name: str, annotation: str, value: Val, is_named: bool, prefix: str = "") -> object:
        """A size that is left out until it proves to be needed must not lend its name to the inputs."""
        text = guesses.scalar(name, Role.NONE, annotation)
        is_integer = "int" in annotation or (
            not annotation and not re.search("drop|eps|bias|_act|^use_", name)
        )
        if is_integer and (size_of(value) is not None or text.isdigit() or usual_size(name) is not None):
            usual = usual_size(name)
            sizes = self._sizes if is_named else Sizes(self._sizes.scenario)
            return sizes.add(name, WIDTH if usual is None and text == "32" else usual, value, prefix)
        return 0.0 if "drop" in name else Code(text)

    def _fields(self, parameter: ast.arg, analysed: Val) -> Iterator[tuple[Slot, list[object]]]:
        layer, name = self._layer, parameter.arg
        uses = configs.ConfigUses(layer.found.tree, name)
        wanted = list(uses.read | uses.probed)
        if configs.is_config(name):
            cls = configs.config_class(layer.origins, parameter, layer.node.name, wanted)
        else:
            cls = configs.dataclass_of(layer.origins, parameter)
        declared = configs.field_values(layer.analyser, cls, wanted, self._shrink) if cls else {}
        inner = {field for value in declared.values() if isinstance(value, Record) for field in value.fields}
        # The outer fields are named first, so that inputs take their sizes before an inner config's.
        for field in sorted(wanted, key=lambda field: isinstance(declared.get(field), Record)):
            part, value = _part(analysed, field), declared.get(field)
            if value is None and field in _SET_ON_LOADING and field in uses.read:
                options = [_SET_ON_LOADING[field], None]
            elif configs.is_config(field) and not isinstance(value, Record | list):
                options = [self._guessed_record(part, f"{name}.{field}.")]
            elif field in declared and value not in (None, "auto"):
                options = [self._declared(field, value, part, f"{name}.")]
            elif field in declared:
                is_needed = bool(size_of(part) is not None and usual_size(field) and "window" not in field)
                options = [value, self._scalar(field, "", part, is_needed, f"{name}.")]
                options = options[:: -1 if is_needed else 1]
            elif field not in uses.probed and field not in inner:
                options = [self._scalar(field, "", part, True, f"{name}."), None]
            else:
                continue
            yield Slot(name, field), options + self._repeated(field, options[0])

    def _guessed_record(self, analysed: Val, prefix: str) -> Record:
        """An inner config whose class is chosen at run time has the fields that analysis saw read."""
        parts = analysed.parts.items() if isinstance(analysed, Opaque) else ()
        fields = {key: part for key, part in parts if isinstance(key, str) and key.isidentifier()}
        return Record({key: self._scalar(key, "", part, True, prefix) for key, part in fields.items()})

    def _declared(self, field: str, value: object, analysed: Val, prefix: str) -> object:
        if isinstance(value, Record):
            values = {k: _SET_ON_LOADING.get(k) if v is None else v for k, v in value.fields.items()}
            prefix = f"{prefix}{field}."
            return Record({k: self._declared(k, v, _part(analysed, k), prefix) for k, v in values.items()})
        if isinstance(value, list) and any(isinstance(item, Record) for item in value):
            return [self._declared(field, item, Opaque(), prefix) for item in value]
        if type(value) is int and value > 0 and (usual_size(field) or size_of(analysed) is not None):
            return self._sizes.add(field, value, analysed, prefix)
        return value


def sequence_guess(
    sizes: Sizes, name: str, annotation: str, value: Val
) -> list[object] | tuple[object, ...] | None:
    """A list or tuple of numbers, if the annotation or the code asks for one. Sizes in it are solved."""
    parts = value.parts.items() if isinstance(value, Opaque) else ()
    read = {key[0]: part for key, part in parts if type(key) is tuple and type(key[0]) is int}
    read = {at: part for at, part in read.items() if abs(at) < _MOST_ITEMS and size_of(part) is not None}
    match = _SEQUENCE.fullmatch(re.sub(r"^Optional\[(.*)\]$|\s*\| None$", r"\1", annotation))
    if not match and not read:
        return None
    is_tuple = not match or match[1].lower() == "tuple"
    kinds = [kind.strip() for kind in ((match and match[2]) or "int, ...").split(",")]
    if not is_tuple or kinds[-1] == "...":
        kinds = [kinds[0]] * max([2, *(max(at + 1, -at) for at in read)])
    if not set(kinds) <= {"int", "float", "bool"}:
        return None
    read = {at % len(kinds): part for at, part in read.items()}
    number = (
        GRID
        if "window" in name
        else usual_size(name) or usual_size(name.removesuffix("s")) or (GRID if "size" in name else 2)
    )
    others = {"float": 0.0 if "drop" in name else 1.0, "bool": False}
    items: list[object] = [
        sizes.add(f"{name}[{at}]", number, read.get(at)) if kind == "int" else others[kind]
        for at, kind in enumerate(kinds)
    ]
    return tuple(items) if is_tuple else items


def _part(config: Val, field: str) -> Val:
    return config.parts.get(field, Opaque()) if isinstance(config, Opaque) else Opaque()


def _cheaper(name: str, default: int) -> int:
    """A default is kept, unless it only makes a whole model slow."""
    if name == "resolution":
        return GRID
    if name == "depth":
        return min(default, 2)
    return 128 if name in ("img_size", "image_size") and default > 256 else default
