"""Whether the arguments of a launch, or of a call between jit functions, fit the parameters."""

from __future__ import annotations

from collections.abc import Iterable

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.values import Arguments, Site
from kernelsight.interpreter.objects.functions import Function
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.kernels import repairs
from kernelsight.sizes import TRIAL

# What NVIDIA's, AMD's and Intel's back ends take beside a kernel's own parameters.
LAUNCH_OPTIONS = frozenset(
    """num_warps num_stages num_ctas maxnreg enable_fp_fusion enable_reflect_ftz launch_cooperative_grid
    launch_pdl debug sanitize_overflow extern_libs ptx_version ptx_options ir_override cluster_dims
    default_dot_input_precision max_num_imprecise_acc_default instrumentation_mode warp_size warmup
    num_buffers_warp_spec num_consumer_groups reg_dec_producer reg_inc_consumer
    waves_per_eu matrix_instr_nonkdim kpack allow_flush_denorm schedule_hint instruction_sched_variant
    grf_mode threads_per_warp""".split()  # noqa: SIM905
)


def _quoted(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def check_doubled(frame: Frame, arguments: Arguments) -> None:
    """Python itself refuses a keyword that is also in a `**` dict."""
    for name, is_certain in arguments.doubled.items():
        written = (each for each in getattr(frame.node, "keywords", ()) if each.arg == name)
        detail = f"`{name}` is given twice" + (
            "" if is_certain else " on the path that puts it in the `**` dict"
        )
        fault = Fault("launch-arguments", detail, () if is_certain else TRIAL, advice="Give it in one place.")
        frame.report(fault, next(written, None))


def check_call(
    function: Function,
    arguments: Arguments,
    *,
    launch: Site | None = None,
    may_be_supplied: bool = False,
) -> None:
    """`launch` is the call, if it is a launch. `may_be_supplied` means a decorator may add arguments."""
    signature, name = function.signature, function.name
    bound = signature.bind(arguments)
    is_complete = len(bound.values) == len(signature.parameters)
    has_surplus = bound.repeated or bound.extra_positional or bound.extra_keywords.keys() - LAUNCH_OPTIONS
    if is_complete and not has_surplus and (launch or not bound.extra_keywords):
        return
    rule = "launch-arguments" if launch else "kernel-call-arguments"
    related = [function.site.note(f"{name} is defined here")]
    missing = [
        own for own in signature.parameters if own not in bound.values and own not in signature.defaults
    ]
    missing = missing if bound.certain and not may_be_supplied else []
    written = {keyword.arg: keyword for keyword in getattr(launch and launch.node, "keywords", ())}
    for keyword in () if signature.double_star else bound.extra_keywords:
        if launch and keyword in LAUNCH_OPTIONS:
            continue
        unset = [own for own in signature.parameters if own not in bound.values]
        from difflib import get_close_matches

        close = get_close_matches(keyword, [*unset, *(LAUNCH_OPTIONS if launch else ())], 1, 0.8)
        close = close or [own for own in unset if own == keyword.strip("_")]
        # Vendors' forks add options of their own, and those are written in lower case.
        if close or missing or not launch or not keyword.islower():
            raise Fault(
                rule,
                f"{name} has no parameter `{keyword}`",
                advice=f"Did you mean `{close[0]}`?" if close else None,
                related=related,
                node=written.get(keyword),
                fix=repairs.renamed(Site(launch.module, written[keyword]), close[0])
                if launch and close and keyword in written
                else None,
            )
    if bound.repeated:
        raise Fault(rule, f"{name} is given {_quoted(bound.repeated)} twice", related=related)
    if bound.extra_positional and not signature.star and not has_gap(bound.extra_positional):
        counts = f"{len(signature.positional)} arguments, but it is given {len(arguments.positional)}"
        raise Fault(rule, f"{name} takes {counts}", related=related)
    if missing:
        raise Fault(rule, f"{name} is not given {_quoted(missing)}", related=related)
