"""What autograd gives to a `backward`, and what it demands of each gradient that comes back."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from kernelsight.checking.autograd.contexts import calls_of
from kernelsight.interpreter.core.choices import Choice, narrow
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Site, Val
from kernelsight.interpreter.objects.functions import Function
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.sizes import TRIAL, Assumed, Assumption, Rest, show_shape
from kernelsight.tensors.agreement import conflict
from kernelsight.tensors.tensor import Tensor


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def check_incoming(frame: Frame, forward: Function, backward: Function, output: Val) -> None:
    """`backward` is called with one gradient for each output."""
    signature, output = backward.signature, narrow(output, frame.facts)
    names = signature.positional[1:]
    least = sum(name not in signature.defaults for name in names)
    count = 0
    for each in output.options() if type(output) is Choice else [output]:
        outputs = (each,) if isinstance(each, Tensor) else each
        if type(outputs) is not tuple or has_gap(outputs):
            return
        if least <= (count := len(outputs)) and (signature.star or count <= len(names)):
            return
    detail = (
        f"`backward` takes {counted(len(names), 'gradient')}, but `forward` has {counted(count, 'output')}"
    )
    fault = Fault(
        "gradient-count",
        detail,
        advice="Take one parameter for each output, tensor or not.",
        related=[forward.site.note("the outputs are made here")],
    )
    frame.report(fault, signature.parameters[signature.positional[-1]])


def gradient_fault(frame: Frame, forward: Function, name: str, given: Val, gradient: Val) -> Fault | None:
    """Autograd sums a gradient over the dims to which its input broadcasts, and accepts no other shape."""
    if not isinstance(gradient := frame.force(gradient), Tensor):
        return None
    parameter = forward.signature.parameters[name]
    related = [Site(forward.module, parameter).note("this is the input in that position")]
    if (kind := getattr(parameter.annotation, "id", None)) in ("int", "bool", "str", "float"):
        return Fault(
            "gradient-mismatch",
            f"`backward` returns a tensor for `{name}`, which is declared as `{kind}`",
            Assumption(Assumed.ANNOTATION),
            related=related,
        )
    given = given.parts.get(Tensor) if isinstance(given, Opaque) else given
    if not isinstance(given, Tensor):
        return None
    wanted, got = frame.facts.shape(given.shape), frame.facts.shape(gradient.shape)
    detail = f"`{name}` is {show_shape(wanted)}, but its gradient is {show_shape(got)}"
    needed = Assumption(Assumed.TRIAL, f"that `{name}` requires grad")
    if not any(isinstance(part, Rest) for part in got) and len(got) < sum(
        not isinstance(part, Rest) for part in wanted
    ):
        return Fault("gradient-mismatch", detail, needed, about=(*wanted, *got), related=related)
    for own, other in zip(wanted[::-1], got[::-1], strict=False):
        if isinstance(own, Rest) or isinstance(other, Rest):
            break
        if own != 1 and (found := conflict(frame, own, other)):
            assumes = (needed, *found.assumes)
            return Fault("gradient-mismatch", detail, assumes, about=(own, other), related=related)
    return None


def check_unmaterialised(frame: Frame, filler: Function, backward: Function, output: Val) -> None:
    """After `set_materialize_grads(False)`, an output that the loss does not use has None for a gradient."""
    switches = calls_of(filler, "set_materialize_grads")
    names = backward.signature.positional[1:]
    if [ast.unparse(each.args[0]) for each in switches if each.args] != ["False"]:
        return
    if type(output) is not tuple or len(output) != len(names):
        return
    tensors = [
        name for name, each in zip(names, output, strict=True) if isinstance(frame.force(each), Tensor)
    ]
    # The only differentiable output has a gradient whenever `backward` runs.
    if len(tensors) - sum(len(each.args) for each in calls_of(filler, "mark_non_differentiable")) < 2:
        return
    for use in _unguarded_uses(backward, set(tensors)):
        fault = Fault(
            "none-used",
            f"`{use.id}` is used here, but it is None when the loss does not depend on its output",
            TRIAL,
            advice="Test it for None, or let autograd materialise the gradients.",
            related=[Site(filler.module, switches[0]).note("absent gradients are left as None here")],
        )
        frame.report(fault, use)


def _unguarded_uses(function: Function, names: set[str]) -> Iterator[ast.Name]:
    """The first use of each name as an operand, in the statements that every call starts with."""
    for statement in getattr(function.node, "body", []):
        nodes = list(ast.walk(statement))
        is_plain = isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr | ast.Return)
        if is_plain and not any(isinstance(each, ast.IfExp | ast.BoolOp | ast.Lambda) for each in nodes):
            for node in nodes:
                if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Attribute | ast.Subscript):
                    for operand in ast.iter_child_nodes(node):
                        is_test = isinstance(getattr(node, "op", None), ast.Not)
                        is_index = operand is getattr(node, "slice", None)
                        if (
                            isinstance(operand, ast.Name)
                            and operand.id in names
                            and not (is_test or is_index)
                        ):
                            names.remove(operand.id)
                            yield operand
        elif any(isinstance(each, ast.Return | ast.Raise) for each in nodes):
            return
        names -= {each.id for each in nodes if isinstance(each, ast.Name)}
