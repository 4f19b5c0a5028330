"""The lines that let a script run in Triton's interpreter when there is no GPU."""

import ast
import re
from collections.abc import Iterable

from kernelsight.reproducer.kernels.parameter_uses import Role, parameter_uses
from kernelsight.slicing.origins import Origins
from kernelsight.slicing.slices import Slice

CHOOSE_DEVICE = """\
# With no GPU, Triton's interpreter runs kernels. It must be chosen before triton is imported.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"
DEVICE = "cpu" if os.environ.get("TRITON_INTERPRET") == "1" else "cuda\""""

BFLOAT16 = """\
# The interpreter's bfloat16 arithmetic is wrong, so float32 takes its place there.
BFLOAT16 = torch.float32 if DEVICE == "cpu" else torch.bfloat16"""

_FLOAT_ARGUMENTS = """\
    # Give float arguments the methods of a float32 scalar.
    interpreter._implicit_cvt = lambda value, convert=interpreter._implicit_cvt: (
        tl.full((), value, tl.float32) if isinstance(value, float) else convert(value))"""

_LOOP_COUNTERS = """\
    # Give loop counters the methods of an int32 scalar.
    def range(*bounds, count=range):
        return (tl.full((), number, tl.int32) for number in count(*bounds))"""

_SCALAR_MASKS = """\
    # Keep the result of comparing scalars boolean when it is broadcast.
    interpreter.InterpreterBuilder.create_splat = lambda _, block, scalar: interpreter.TensorHandle(
        interpreter.np.full(block.shape, scalar.data), scalar.dtype.scalar)"""

_DEPENDENT_LAUNCH = """\
    # Launches never overlap here, so there is nothing to wait for.
    tl.extra.cuda.gdc_wait = tl.extra.cuda.gdc_launch_dependents = lambda: None"""

_ALIAS = re.compile(r"^(?:    )?\w+ = (tl(?:\.math)?\.[a-z_]\w*)$", re.MULTILINE)
_SAME_IN_TL = ("exp", "exp2", "log", "log2", "sin", "cos", "sqrt", "rsqrt", "erf", "floor", "ceil", "abs")
_TO_EVEN = "x: tl.where((x % 2 == 0.5) | (x % 2 == -1.5), x - 0.5, tl.floor(x + 0.5))"
LIBDEVICE = {
    **{name: f"x: tl.{name}(x)" for name in _SAME_IN_TL},
    **{f"fast_{name}f": f"x: tl.{name}(x)" for name in ("exp", "log", "log2", "sin", "cos")},
    **dict.fromkeys(("tanh", "fast_tanhf"), "x: 2 * tl.sigmoid(2 * x) - 1"),
    **dict.fromkeys(("div_rn", "fast_dividef"), "x, y: x / y"),
    **dict.fromkeys(("rint", "nearbyint"), _TO_EVEN),
    "expm1": "x: tl.exp(x) - 1",
    "log1p": "x: tl.log(1 + x)",
    "round": "x: tl.where(x < 0, tl.ceil(x - 0.5), tl.floor(x + 0.5))",
    "trunc": "x: tl.where(x < 0, tl.ceil(x), tl.floor(x))",
    "isnan": "x: x != x",
    "isinf": 'x: tl.abs(x) == float("inf")',
    "finitef": 'x: tl.abs(x) < float("inf")',
}


def adaptations(origins: Origins, found: Slice) -> str:
    """Closes the gaps between interpreter and compiler that a slice would fall into. It runs before that."""
    uses = [parameter_uses(origins, module, kernel) for kernel, module in found.kernels.items()]
    code = found.text
    only_kernels = _count_ranges([found.tree]) <= _count_ranges(s for k in found.kernels for s in k.body)
    addressing = Role.POINTER | Role.NUMBER
    parts = [
        _libdevice_stand_ins(code),
        _aliases(code),
        _DEPENDENT_LAUNCH * bool(re.search(r"\bgdc_(wait|launch_dependents)\b", code)),
        _FLOAT_ARGUMENTS
        * any(Role.CONVERTED in use and not use & addressing for u in uses for use in u.given()),
        # Host code needs the real `range`.
        _LOOP_COUNTERS * (only_kernels and any(u.converts_counter for u in uses)),
        _SCALAR_MASKS * any(u.has_scalar_mask for u in uses),
    ]
    body = "\n".join(filter(None, parts))
    if not body:
        return ""
    lines = ['if DEVICE == "cpu":  # Make the interpreter act as compiled code does.']
    lines += ["    import triton.language as tl"] * ("tl." in body)
    lines += ["    from triton.runtime import interpreter"] * ("interpreter." in body)
    return "\n".join([*lines, body])


def _count_ranges(trees: Iterable[ast.AST]) -> int:
    callees = (node.func for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Call))
    return sum(isinstance(callee, ast.Name) and callee.id == "range" for callee in callees)


def _aliases(code: str) -> str:
    """The interpreter patches `tl` at launch, which is too late for `gather = tl.gather`."""
    names = [
        name for name in sorted(set(_ALIAS.findall(code))) if not re.search(r"float|int\d|constexpr", name)
    ]
    lines = [
        f"    {name} = (lambda f: (lambda *a, **k: f(*a, **k, _semantic=interpreter.interpreter_semantic))\n"
        f"        if tl.core.is_builtin(f) else f)({name})"
        for name in names
    ]
    return "\n".join(["    # Let functions of `tl` work under other names.", *lines]) if names else ""


def _libdevice_stand_ins(code: str) -> str:
    owners = {"libdevice", *re.findall(r"\blibdevice as (\w+)", code)}
    used = {name for owner, name in re.findall(r"(\w+)\.(?=(\w+))", code) if owner in owners}
    used.update(re.findall(r"\blibdevice import (\w+)", code))
    names = sorted(used & LIBDEVICE.keys())
    lines = [
        "    import triton.language.extra.libdevice  # It needs a GPU, so formulas stand in for it.",
        "    for library in (tl.extra.libdevice, tl.extra.cuda.libdevice):",
        *(f"        library.{name} = lambda {LIBDEVICE[name]}" for name in names),
    ]
    return "\n".join(lines) if names else ""
