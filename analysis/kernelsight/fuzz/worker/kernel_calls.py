"""A trial as the source of a call. The worker evaluates the very text that a script will hold."""

import ast
import builtins
import inspect
from functools import reduce
from types import ModuleType
from typing import Any

from kernelsight.witness import Input, Inputs, TensorInput, Trial, Written


def member_of(module: ModuleType, name: str) -> Any:
    return reduce(getattr, name.split("."), module)


def function_of(module: ModuleType, trial: Trial) -> Any:
    """That whose signature and docstring speak for the call."""
    owner, _, member = trial.entry.rpartition(".")
    return member_of(module, f"{owner}.forward" if owner and member == "apply" else trial.entry)


def call_source(module: ModuleType, trial: Trial, prefix: str) -> str:
    """The project's names start with `prefix`, which sets them apart from the sanitizer's."""
    owner, _, member = trial.entry.rpartition(".")
    callee = prefix + trial.entry
    if trial.constructor is not None:
        made = _arguments(member_of(module, owner), trial.constructor, prefix)
        callee = f"built(lambda: tested({prefix}{owner})({', '.join(made)}))"
        callee += "" if member == "forward" else f".{member}"
    arguments = _arguments(function_of(module, trial), trial.arguments, prefix, member == "apply")
    return f"lambda tensor: tested({callee})({', '.join(arguments)})"


def tensor_names(trial: Trial) -> list[str]:
    """The parameter of each tensor, in the order in which the call makes them."""

    def count(value: Input) -> int:
        return sum(map(count, value)) if isinstance(value, tuple) else isinstance(value, TensorInput)

    return [
        name for name, value in (*(trial.constructor or ()), *trial.arguments) for _ in range(count(value))
    ]


def _arguments(function: Any, inputs: Inputs, prefix: str, by_position: bool = False) -> list[str]:
    """By position as far as that goes. With `by_position`, defaults fill the gaps: `apply` takes no names."""
    given, texts = dict(inputs), []
    for number, (name, parameter) in enumerate(inspect.signature(function).parameters.items()):
        if not given or parameter.kind in (parameter.KEYWORD_ONLY, parameter.VAR_KEYWORD):
            break
        if parameter.kind is parameter.VAR_POSITIONAL:
            rest = given.pop(name, ())
            texts += [_value(each, prefix) for each in (rest if isinstance(rest, tuple) else (rest,))]
        elif name in given:
            texts.append(_value(given.pop(name), prefix))
        elif by_position and parameter.default is not parameter.empty:
            texts.append(repr(parameter.default))
        elif number or parameter.default is not parameter.empty:  # The first may be `self` or `ctx`.
            break
    return [*texts, *(f"{name}={_value(value, prefix)}" for name, value in given.items())]


def _value(value: Input, prefix: str) -> str:
    if isinstance(value, TensorInput):
        contents = value.contents
        options = {
            "strides": value.strides,
            "contents": contents.kind != "random" and contents.kind,
            "limit": contents.limit,
            "values": contents.values,
            "requires_grad": value.requires_grad,
        }
        named = "".join(f", {name}={_value(option, prefix)}" for name, option in options.items() if option)
        return f"tensor({value.shape}, torch.{value.dtype}{named})"
    if isinstance(value, Written):
        tree = ast.parse(value.text)
        for node in ast.walk(tree):
            if isinstance(node, ast.Name) and node.id != "torch" and not hasattr(builtins, node.id):
                node.id = prefix + node.id
        return ast.unparse(tree)
    if isinstance(value, tuple):
        return f"({', '.join(_value(each, prefix) for each in value)}{',' * (len(value) == 1)})"
    return ast.unparse(ast.Constant(value))
