"""RNN, LSTM and GRU: over a whole sequence, and one step at a time."""

from __future__ import annotations

from kernelsight.interpreter.core.signals import Fault, Undecided
from kernelsight.interpreter.core.values import Val, Value
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.sizes import Dim, fresh, product, show_shape
from kernelsight.tensors.agreement import NO_COINCIDENCE, agree, agree_shapes
from kernelsight.tensors.axes import Dims, ranked
from kernelsight.tensors.calls import Call, bytes_of, is_sequence
from kernelsight.tensors.contents import known_items
from kernelsight.tensors.dtypes import INT64
from kernelsight.tensors.misplacement import agree_on_axis, is_free
from kernelsight.tensors.nn.functional.attention import sequences
from kernelsight.tensors.nn.functional.windows import flag
from kernelsight.tensors.promotion import require_alike, same_dtype
from kernelsight.tensors.registration import operation
from kernelsight.tensors.tensor import Tensor, numel

RULE = "recurrent-mismatch"
# For each hidden unit and step: the adds, activations and products of its gates.
_GATE_FLOPS = {"RNN": 4, "GRU": 16, "LSTM": 21}


class Packed(Value):
    """A `PackedSequence`. The padded batch, batch first, stands for it."""

    __slots__ = ("lengths", "padded")
    holds_data = True

    def __init__(self, padded: Tensor, lengths: tuple[int, ...]) -> None:
        self.padded = padded
        self.lengths = lengths
        """Empty where they are data."""


@operation("torch.nn.utils.rnn.pack_padded_sequence")
def pack(
    call: Call, input: Val, lengths: Val, batch_first: Val = False, enforce_sorted: Val = True
) -> Packed:
    source = call.tensor(input)
    dims = ranked(call.shape(source))
    if dims is not None and len(dims) != 3:
        raise Undecided
    batch, length, width = sequences(call, source, flag(call, batch_first))
    counts = known_items(lengths) or call.items(lengths)
    known = tuple(count for count in counts if type(count) is int)
    padded = call.result((*batch, length, width), source.dtype, source)
    return Packed(padded, known if len(known) == len(counts) else ())


@operation("torch.nn.utils.rnn.pad_packed_sequence")
def unpack(
    call: Call, sequence: Val, batch_first: Val = False, padding_value: Val = 0.0, total_length: Val = None
) -> tuple[Tensor, Tensor]:
    order = flag(call, batch_first)
    if not isinstance(sequence, Packed) or order is None:
        raise Undecided
    padded = sequence.padded
    batch, _, width = call.exactly(padded, 3)
    longest = call.size(total_length) if total_length is not None else max(sequence.lengths, default=0)
    longest = longest or fresh(low=1)
    shape = (batch, longest, width) if order else (longest, batch, width)
    result = Tensor(shape, padded.dtype, contiguous=None)
    call.record((padded,), (result,), moved=2 * bytes_of(padded))
    return result, Tensor((batch,), INT64)


def _given_state(call: Call, mode: str, hx: Val, wanted: list[Dims]) -> list[Tensor]:
    """The tensors of the initial state, each checked against the shape that it must have."""
    states = call.items(hx)
    if mode == "LSTM" and isinstance(hx, Tensor) and len(ranked(call.shape(hx)) or ()) == len(wanted[0]) == 3:
        raise Fault(RULE, f"an LSTM takes its state as a pair (hidden, cell), but gets {call.show(hx)}")
    if mode == "LSTM" and (has_gap(states) or not is_sequence(hx)):
        return []
    if mode != "LSTM" and type(hx) is tuple:
        call.tensor(hx)
    found = []
    for name, state, shape in zip(("hidden", "cell"), states, wanted, strict=False):
        if isinstance(state, Tensor):
            found.append(state)
            detail = f"the {name} state does not fit this {mode} and its input; compare"
            agree_shapes(call.frame, state.shape, shape, RULE, detail)
    return found


def _require_batch_second(call: Call, hx: Val, wanted: Dims, length: Dim) -> None:
    """With free sizes, a state in the wrong order would teach that the batch is as large as another dim."""
    state = next(iter(call.items(hx)), None)
    if not isinstance(state, Tensor) or len(wanted) != 3 or len(given := call.shape(state)) != 3:
        return
    layers, batch, _ = wanted = tuple(map(call.frame.facts.dim, wanted))
    if (
        given[1] != batch
        and is_free(batch)
        and (given[:2] == (batch, layers) or (given[1] == length and is_free(length)))
    ):
        detail = f"the state is {show_shape(given)}, but this input needs {show_shape(wanted)}"
        raise Fault(RULE, detail, NO_COINCIDENCE)


@operation("torch._kernelsight.recur")
def recur(
    call: Call,
    mode: Val,
    input: Val,
    hx: Val,
    sizes: tuple[Val, ...],
    batch_first: Val,
    matrices: Val,
    biases: Val,
) -> Val:
    if type(mode) is not str:
        raise Undecided
    call.name = mode.lower()
    packed = input if isinstance(input, Packed) else None
    if packed:
        input, batch_first = packed.padded, True
    source, weights = call.tensor(input), call.tensor(matrices)
    features, hidden, output, layers, directions = map(call.size, sizes)
    batch, length, width = sequences(call, source, flag(call, batch_first))
    agree_on_axis(
        call.frame,
        source.shape,
        width,
        features,
        RULE,
        f"the input {call.show(source)} does not end in the input_size",
    )
    dtype = same_dtype(call.frame, mode, source, weights)
    shapes = [(layers * directions, *batch, size) for size in (output, hidden)[: 1 + (mode == "LSTM")]]
    if not packed and flag(call, batch_first) is not None:
        _require_batch_second(call, hx, shapes[0], length)
    given = _given_state(call, mode, hx, shapes)
    for state in given:
        require_alike(call.frame, mode, source, state, doubles_only=True)
    lead, _ = call.last(source, 1)
    outputs = Tensor((*lead, directions * output), dtype, contiguous=None)
    states = tuple(Tensor(shape, dtype) for shape in shapes)
    steps = sum(packed.lengths) if packed and packed.lengths else numel(lead)
    call.record(
        (source, weights, call.optional(biases), *given),
        (outputs, *states),
        matmul=2 * steps * numel(weights.shape),
        flops=_GATE_FLOPS[mode] * steps * layers * directions * hidden,
    )
    if packed and not packed.lengths:
        trace = call.frame.run.trace
        trace[-1] = trace[-1]._replace(at_most=True)
    return Packed(outputs, packed.lengths) if packed else outputs, states if mode == "LSTM" else states[0]


@operation("torch._kernelsight.step")
def step(call: Call, mode: str, input: Val, hx: Val, from_input: Val, from_state: Val, *biases: Val) -> Val:
    call.name = f"{mode.lower()}_cell"
    source, weights = call.tensor(input), (call.tensor(from_input), call.tensor(from_state))
    dims = ranked(call.shape(source))
    if dims is not None and len(dims) not in (1, 2):
        raise Fault("rank-mismatch", f"{mode}Cell needs a 1-D or 2-D tensor, but gets {call.show(source)}")
    *batch, width = dims or call.batch_or_sample(source, 2)
    (rows, features), (_, hidden) = (call.exactly(weight, 2) for weight in weights)
    agree(call.frame, width, features, RULE, f"the input {call.show(source)} does not end in the input_size")
    dtype = same_dtype(call.frame, f"{mode}Cell", source, weights[0])
    shapes = [(*batch, hidden)] * (1 + (mode == "LSTM"))
    given = _given_state(call, mode, hx, shapes)
    states = tuple(Tensor(shape, dtype) for shape in shapes)
    call.record(
        (source, *weights, *map(call.optional, biases), *given),
        states,
        matmul=2 * product(batch) * rows * (features + hidden),
        flops=_GATE_FLOPS[mode] * product(batch) * hidden,
    )
    return states if mode == "LSTM" else states[0]
