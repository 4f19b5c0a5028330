"""What a layer may be called with, likeliest first: sequences, images, masks, positions and the like."""

import ast
import re
from collections.abc import Iterator, Mapping

from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val
from kernelsight.reproducer import guesses
from kernelsight.reproducer.definitions import annotation_of, parameters_of
from kernelsight.reproducer.evidence import Array, array_of
from kernelsight.reproducer.inputs import tensor_contents
from kernelsight.reproducer.kernels.parameter_uses import Role
from kernelsight.reproducer.layers.constructor import sequence_guess
from kernelsight.reproducer.layers.drafts import CALL, OMITTED, Code, Input, Slot
from kernelsight.reproducer.layers.sizes import GRID, WIDTH, Sizes, size_of
from kernelsight.sizes import Dim, Kind, Rest, Size, Symbol, floordiv
from kernelsight.tensors.tensor import Tensor

Shape = tuple[Dim, ...]

# A sequence is as long as a grid has cells, since vision layers fold one into the other.
_BATCH, _LENGTH, _SIDE, _FRAMES = 2, GRID * GRID, 32, 2
_INDICES = "torch.zeros({shape}, dtype=torch.int64, device=DEVICE)"
_POSITIONS = "torch.arange({last}, device=DEVICE).expand({shape})"
_ZEROS = "torch.zeros({shape}, device=DEVICE)"
_TRUE = "torch.ones({shape}, dtype=torch.bool, device=DEVICE)"
_FALSE = "torch.zeros({shape}, dtype=torch.bool, device=DEVICE)"
_BOUNDARIES = "torch.tensor([0, {0}], dtype=torch.int32, device=DEVICE)"
_ONE_GRID = "torch.tensor([[1, {0}, {0}]], device=DEVICE)"
_CONSTANTS = {"dtype": Code("torch.float32"), "device": Code("DEVICE"), "layer_type": "full_attention"}
_CHANNELS = (
    r"in_?(ch|planes|features|dim).*|input_(dim|ch).*",
    r"(num_)?(channels?|features)|dim|hidden_size",
)
_FEATURES = (
    r"in_features|in(put)?_dim",
    r"hidden_size|embed_dim|d_model|dim",
    r".*(hidden|embed).*(dim|size)",
)
# Beside any of these, the tokens of a whole batch come as one flat list.
_PACKED = re.compile(r"cu_seqlens|grid_thw|top_?k_")
_SIDES = re.compile(r"(patch_|grid_)?(height|width)|[HW]")
_PAIRS = re.compile(r"\w*(dimensions|resolution|shape|_size|_hw)|size|hw")
_NO_TENSOR = re.compile(r"cache|past_key|^(use|output|return)_|kwargs")


class CallOptions:
    def __init__(self, sizes: Sizes, constructed: Mapping[Slot, list[object]], takes_images: bool) -> None:
        self._sizes, self._scenario, self._takes_images = sizes, sizes.scenario, takes_images
        self._lists = {slot.name: v[0] for slot, v in constructed.items() if isinstance(v[0], list | tuple)}
        self._batch = self._new("batch", _BATCH)
        self._length = self._new("length", _LENGTH)
        self._grid = self._new("grid", GRID)
        self._side = sizes.find("(img|image)_size", "resolution", r"\w*resolution\[0]") or self._new(
            "side", _SIDE
        )
        self._channels = sizes.find(*_CHANNELS) or self._new("channels", WIDTH)
        self._features = sizes.find(*_FEATURES) or self._channels
        self._is_packed = False
        self.analysed_sizes: list[Dim] = []

    def _new(self, name: str, number: int) -> Dim:
        size = Symbol(name, Kind.INPUT).size
        self._sizes.prefer(size, number)
        return size

    def slots(self, method: ast.FunctionDef, analysed: dict[str, Val]) -> Iterator[tuple[Slot, list[object]]]:
        parameters = parameters_of(method)[1:]
        self._is_packed = any(_PACKED.match(p.arg) for p, default in parameters if default is None)
        for parameter, default in parameters:
            name, annotation = parameter.arg, annotation_of(parameter)
            value = analysed.get(name, Opaque())
            if isinstance(value, Size) and default is not None:
                options: list[object] = [self._sizes.add(name, None, value)]
            elif default is None:
                options = self._guesses(name, annotation, value)
            elif ast.unparse(default) == "None" and not _NO_TENSOR.search(name):
                options = [OMITTED, *self._guesses(name, annotation, value)]
            else:
                continue
            yield Slot(CALL, name), options

    def _guesses(self, name: str, annotation: str, value: Val) -> list[object]:
        array = array_of(value, self._scenario)
        if name in _CONSTANTS:
            return [_CONSTANTS[name]]
        if array is None and "Tensor" not in annotation and (plain := self._plain(name, annotation, value)):
            return plain
        if name.endswith("position_embeddings") and ("tuple" in annotation.lower() or not annotation):
            return [*self._rotations(), *self._tensors(name, array)]
        if re.search(r"(?i)(list|tuple|sequence)\[", annotation) or _is_collection(value):
            several, single = self._collections(annotation), self._tensors(name, array)
            return [*single, *several] if array and "list" not in annotation.lower() else [*several, *single]
        is_optional = name.endswith("mask") and re.search("None|Optional", annotation)
        return [None] * bool(is_optional) + [*self._tensors(name, array), None]

    def _plain(self, name: str, annotation: str, value: Val) -> list[object]:
        """Options that are no tensor. Arithmetic alone makes an unannotated tensor look like a size."""
        if _SIDES.fullmatch(name):
            return [self._grid]
        if _PAIRS.fullmatch(name) and annotation != "int":
            shape = (self._batch, self._channels, self._grid, self._grid)
            return [(self._grid, self._grid), shape, self._grid]
        if annotation and (sequence := sequence_guess(self._sizes, name, annotation, value)) is not None:
            return [sequence]
        if _NO_TENSOR.search(name) and annotation != "bool":
            return [None]
        if not (
            re.match(r"(int|float|bool)\b", annotation) or (not annotation and guesses.names_scalar(name))
        ):
            return [None] if annotation else []
        if annotation.startswith("int") or size_of(value) is not None:
            return [self._sizes.add(name, 0 if re.search("idx|index", name) else None, value)]
        scalar = Code(guesses.scalar(name, Role.NONE, annotation))
        return [scalar] if annotation else [scalar, Input((self._batch, self._length), _FALSE)]

    def _tensors(self, name: str, array: Array | None) -> list[Input]:
        batch, length = self._batch, self._length
        if named := self._named_tensors(name):
            return named
        if name.endswith(("mask", "masks")):
            shapes = [(batch, length), (batch, length, length), (batch, self._side, self._side)]
            usual = [Input((batch, 1, length, length), _ZEROS), *(Input(shape, _TRUE) for shape in shapes)]
        elif guesses.holds_integers(name, Role.NONE) and not re.search("embed|bias|encoding", name):
            usual = [Input(shape, _INDICES) for shape in [(batch, length), (length,), (batch,)]]
        else:
            usual = [*map(Input, self._layouts(name)), Input((batch, length), _INDICES)]
        return [*self._as_analysed(name, array, usual), *usual] if array else usual

    def _named_tensors(self, name: str) -> list[Input]:
        batch, length = self._batch, self._length
        if name == "position_ids":
            rows = [Input((batch, length), _POSITIONS), Input((3, batch, length), _POSITIONS)]
            flat = [Input((length, 2), _INDICES), Input((length,), _POSITIONS)]
            return [*flat, *rows] if self._is_packed else [*rows, *flat]
        if name.startswith("cu_"):
            return [Input((length,), _BOUNDARIES)]
        if name.endswith("grid_thw"):
            return [Input((self._grid,), _ONE_GRID)]
        if re.match(r"top_?k_", name):
            return [
                Input((length, 2), _INDICES)
                if guesses.holds_integers(name, Role.NONE)
                else Input((length, 2))
            ]
        return []

    def _layouts(self, name: str) -> list[Shape]:
        batch, length, side = self._batch, self._length, self._side
        channels, features = self._channels, self._features
        sequence, image = (batch, length, features), (batch, channels, side, side)
        flat = (length, features)
        first = flat if self._is_packed else image if self._takes_images or "pixel" in name else sequence
        others = [
            (batch, side, side, features),
            (batch, channels, length),
            flat,
            (batch, _FRAMES, channels, side, side),
            (batch, channels, _FRAMES, side, side),
            (batch, self._sizes.find(r"\w*heads?") or 1, length, length),
        ]
        return list(dict.fromkeys([first, sequence, image, *others]))

    def _as_analysed(self, name: str, array: Array, usual: list[Input]) -> list[Input]:
        """The shape that analysis learned, with a stretch of unknown rank filled from a usual one."""
        shape = self._scenario.facts.shape(array.shape)
        rests = [axis for axis, part in enumerate(shape) if isinstance(part, Rest)]
        known = self._scenario.flatten(array.shape)
        like = next((each for each in usual if len(each.shape) == len(shape) and not rests), usual[0])
        if len(rests) == 1:
            at, count = rests[0], max(0, len(like.shape) - len(shape) + 1)
            known = (*known[:at], *like.shape[at : at + count], *known[at + 1 :])
        if len(known) == len(like.shape):
            for size, usual_size in zip(known, like.shape, strict=True):
                self._sizes.prefer(size, self._scenario.number(usual_size))
            # Later inputs share the batch and the length under the code's own names.
            adopted = dict(zip(like.shape, known, strict=True))
            self._batch, self._length = (adopted.get(size, size) for size in (self._batch, self._length))
        self.analysed_sizes += known
        template = tensor_contents(name, Role.NONE, array.dtype, "{shape}") if array.dtype else like.template
        return [Input(known, template, is_guess=bool(rests))]

    def _rotations(self) -> list[object]:
        """The cosines and sines of a rotary embedding."""
        sizes = self._sizes
        heads = sizes.find(r"\w*heads")
        head = sizes.find(r"\w*rope_head_dim", "head_dim") or (
            floordiv(self._features, heads) if heads else 16
        )
        shapes = [(1, self._length, head), (self._length, head)]
        return [(Input(shape), Input(shape)) for shape in shapes[:: -1 if self._is_packed else 1]]

    def _collections(self, annotation: str) -> list[object]:
        """Several tensors: as many as the annotation says, or feature maps that halve in size."""
        layouts = self._layouts("")
        if (count := annotation.count("Tensor")) > 1 and re.match(r"(?i)(\w+\.)?tuple", annotation):
            return [(Input(shape),) * count for shape in layouts[:3]]
        options: list[object] = []
        for name, widths in self._lists.items():
            if re.search("ch|dims|sizes|features", name) and all(size_of(each) for each in widths):
                sides = (floordiv(self._side, 2**level) for level in range(len(widths)))
                options.append([Input((self._batch, w, s, s)) for w, s in zip(widths, sides, strict=True)])
        return options + [[Input(shape)] * count for count in (4, 2) for shape in layouts[:2]]


def _is_collection(value: Val) -> bool:
    """Whether the code indexes or loops over the value, and never treats it as a tensor."""
    keys = value.parts if isinstance(value, Opaque) else {}
    return Tensor not in keys and any(key == "len()" or type(key) is tuple for key in keys)
