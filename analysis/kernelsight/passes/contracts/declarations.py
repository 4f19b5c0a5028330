"""Checks of a pass class as a whole: signatures, names, abstract members and construction."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from difflib import SequenceMatcher

from kernelsight.interpreter.core.deferred import settled
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.journal import UNBOUND
from kernelsight.interpreter.core.signals import Fault
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Arguments, Val, is_constant
from kernelsight.interpreter.objects.classes import Class, Instance
from kernelsight.interpreter.objects.descriptors import StaticMethod, function_of
from kernelsight.interpreter.objects.functions import Bound, Function
from kernelsight.interpreter.objects.sequences import has_gap
from kernelsight.passes.code import callee_of, file_of, last_name, nodes_in
from kernelsight.passes.contracts.bases import (
    Contract,
    Hook,
    contract_of,
    declarations,
    is_abstract,
    is_pass_class,
    short_name,
)
from kernelsight.passes.contracts.dispatch import stores_on_self
from kernelsight.passes.contracts.repairs import (
    fitted_signature,
    renamed,
    required,
    with_stubs,
    with_super_init,
)
from kernelsight.passes.file_facts import has_name, has_string
from kernelsight.passes.graph.history import note_at
from kernelsight.results import Related
from kernelsight.sizes import UNINTENDED
from kernelsight.source.module import Module, per_module

CLOSE = 0.83
"""A misspelling's least likeness: `ouptut` has it to `output`, but not `call_cat` to `call_scan`."""


def check_class(frame: Frame, instance: Instance) -> None:
    """Check the class of an instance whose constructor has just been interpreted."""
    contract = contract_of(instance.cls)
    if contract is None:
        return
    # A pass's methods branch on the operator that they are given, so one caller does not reach every branch.
    frame.run.subject = None
    for name, member in list(instance.cls.members.items()):
        function = function_of(member := settled(member))
        is_method = isinstance(member, Function | StaticMethod)
        if function is None or not is_method or function.owner is not instance.cls or function.hidden:
            continue
        if hook := contract.hook(str(name)):
            has_receiver = not isinstance(member, StaticMethod) or member.takes_class
            _check_signature(frame, hook, function, has_receiver)
        elif not instance.cls.open and not declarations(instance.cls, str(name), inherited=True):
            _check_spelling(frame, contract, function, str(name))
    _check_construction(frame, contract, instance)
    _forget_starting_values(frame, contract, instance)


def _forget_starting_values(frame: Frame, contract: Contract, instance: Instance) -> None:
    """Make unknown what the constructor set and a manager or another hook may since have replaced."""
    for name, value in list(instance.attributes.items()):
        if value is None or (is_constant(value) and name in contract.dispatch.writes):
            frame.write(instance.attributes, name, Opaque())


def _expected_calls(hook: Hook) -> Iterator[tuple[str, int, list[str], list[Related]]]:
    """Who calls the hook, with how many positional arguments and which keywords, and where."""
    for call in hook.calls:
        keywords = [keyword.arg or "" for keyword in call.node.keywords]
        if all(keywords) and not any(isinstance(part, ast.Starred) for part in call.node.args):
            yield (
                f"`{call.caller.name}`",
                len(call.node.args),
                keywords,
                note_at(call.site, "it is called here"),
            )
    nearest = hook.declarations[0]
    is_plain = isinstance(nearest.owner.lookup(hook.name), Function)
    if not hook.calls and is_plain and is_abstract(nearest) and not nearest.signature.star:
        caller = f"a user of `{nearest.owner.name}`"
        yield caller, len(required(nearest)), [], note_at(nearest.site, "it is declared here")


def _misfit(function: Function, has_receiver: bool, count: int, keywords: list[str]) -> str | None:
    """Why Python would refuse this call, if it would."""
    signature = function.signature
    binding = signature.bind(Arguments([None] * (count + has_receiver), dict.fromkeys(keywords)))
    if binding.extra_positional and not signature.star:
        most = len(signature.positional) - has_receiver
        return f"takes only {most}" if most > 0 else "takes none"
    if binding.extra_keywords and not signature.double_star:
        return f"has no parameter `{next(iter(binding.extra_keywords))}`"
    if binding.repeated:
        return f"would get `{binding.repeated[0]}` twice"
    missing = [name for name in signature.parameters if name not in {*binding.values, *signature.defaults}]
    return f"also needs {_listed(missing)}" if missing else None


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _definition(function: Function) -> str:
    return f"{short_name(function)}({', '.join(function.signature.positional)})"


def _check_signature(frame: Frame, hook: Hook, function: Function, has_receiver: bool) -> None:
    for caller, count, keywords, related in _expected_calls(hook):
        if misfit := _misfit(function, has_receiver, count, keywords):
            given = f"{count} argument{'s' * (count != 1)}" + (
                f" and {_listed(keywords)}" if keywords else ""
            )
            detail = f"{caller} calls `{hook.name}` with {given}, but this override {misfit}"
            advice = f"Define it as `{_definition(hook.declarations[0])}`."
            fix = fitted_signature(hook, function, count) if has_receiver and not keywords else None
            frame.report(
                Fault("hook-signature", detail, advice=advice, related=related, fix=fix), function.node
            )
            return


def _is_a_slip(written: str, meant: str) -> bool:
    """Whether a name looks like a mistyping of another, and not like it with a word added."""
    likeness = SequenceMatcher(None, written.lower(), meant.lower()).ratio()
    return likeness >= CLOSE and abs(len(written) - len(meant)) <= 2


def _is_mentioned(cls: Class, name: str) -> bool:
    return any(has_name(base.module, name) or has_string(base.module, name) for base in cls.classes())


def _is_of_another_base(function: Function, hook: Hook) -> bool:
    """Whether a method has fx's name for ExportPass's hook on operators, or the reverse."""
    name = short_name(function)
    if {name, hook.name} != {"call_function", "call_operator"} or len(function.signature.positional) < 4:
        return False
    return _is_only_handed_on(function.module, name)


@per_module
def _is_only_handed_on(module: Module, name: str) -> bool:
    """Whether a method is read from nothing but a call's result, as in `super().name`."""
    reads = nodes_in(file_of(module), ast.Attribute)
    return all(isinstance(each.value, ast.Call) for each in reads if each.attr == name)


def _check_spelling(frame: Frame, contract: Contract, function: Function, name: str) -> None:
    if name in contract.dispatch.calls or name.startswith("__") or is_abstract(function):
        return
    for hook in contract.hooks():
        is_close = _is_a_slip(name, hook.name)
        if hook.name in contract.cls.members:
            continue
        if (is_close and not _is_mentioned(contract.cls, name)) or _is_of_another_base(function, hook):
            base = hook.declarations[0]
            detail = f"nothing calls `{name}`; the hook of `{base.owner.name}` is `{hook.name}`"
            advice, related = f"Rename it to `{hook.name}`.", note_at(base.site, "the hook is declared here")
            fix = renamed(function, hook.name)
            fault = Fault("misspelt-hook", detail, UNINTENDED, advice=advice, related=related, fix=fix)
            frame.report(fault, function.node)
            return


def _calls_a_constructor(function: Function) -> bool:
    return any(last_name(call.func) == "__init__" for call in nodes_in(function, ast.Call))


def _check_construction(frame: Frame, contract: Contract, instance: Instance) -> None:
    cls, dispatch = instance.cls, contract.dispatch
    if not instance.complete or "__init__" not in cls.members or cls.lookup("__getattr__") is not UNBOUND:
        return
    own = function_of(cls.lookup("__init__"))
    written = own or function_of(cls.lookup("__post_init__"))
    if written and _calls_a_constructor(written):
        return
    for skipped in declarations(cls, "__init__", inherited=True):
        state = sorted({name for name, _ in stores_on_self(skipped)})
        if 2 * sum(map(instance.has, state)) > len(state):
            # It sets the base up by hand, so it is skipping the constructor on purpose.
            return
        for name in state:
            if name in dispatch.reads and name not in dispatch.writes and not instance.has(name):
                detail = f"`{cls.name}` never runs `{skipped.name}`, so it lacks `self.{name}` when applied"
                related = note_at(dispatch.reads[name], f"`{name}` is needed here")
                fix = with_super_init(own, skipped)
                frame.report(Fault("missing-super-init", detail, related=related, fix=fix), (own or cls).node)
                return


def _enforces_abstract_members(cls: Class) -> bool:
    return any(
        last_name(part) in ("ABC", "ABCMeta")
        for base in cls.classes()
        for part in (*base.node.bases, *(keyword.value for keyword in base.node.keywords))
    )


def check_instantiation(frame: Frame, cls: Class) -> None:
    if frame.run.module is None or frame.run.is_silent or not cls.bases or not (contract := contract_of(cls)):
        return
    if (missing := contract.abstract) and _enforces_abstract_members(cls):
        names = list(map(short_name, missing))
        related = note_at(cls.site, "the class is defined here")
        related += [note for each in missing for note in note_at(each.site, "it is declared abstract here")]
        detail = f"`{cls.name}` cannot be instantiated, since it does not implement {_listed(names)}"
        frame.report(Fault("missing-abstract-member", detail, related=related, fix=with_stubs(cls, missing)))


def check_super_call(frame: Frame, node: ast.Call, callee: Val, arguments: Arguments) -> None:
    """Check the arguments that an override hands on to the hook that it overrides."""
    if type(callee) is not Bound or not frame.function or frame.module is not frame.run.module:
        return
    base, name, owner = callee.function, last_name(node.func), frame.owner
    if not isinstance(base, Function) or base.hidden or not owner or not is_pass_class(owner) or owner.open:
        return
    is_super = last_name(callee_of(getattr(node.func, "value", node))) == "super"
    # With several bases, the next constructor depends on the class that is finally built.
    is_settled = name != "__init__" or all(len(each.bases) < 2 for each in owner.classes())
    if is_super and is_settled and not arguments.open and not has_gap(tuple(arguments.positional)):
        count = len(arguments.positional)
        if misfit := _misfit(base, True, count, list(arguments.keywords)):
            detail = (
                f"this gives `{base.name}` {count} positional argument{'s' * (count != 1)}, but it {misfit}"
            )
            advice, related = f"It is `{_definition(base)}`.", note_at(base.site, "it is declared here")
            frame.report(Fault("hook-signature", detail, advice=advice, related=related), node)
