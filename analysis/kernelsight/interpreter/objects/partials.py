"""`functools.partial`: a callable with some of its arguments given."""

from __future__ import annotations

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.operations import call
from kernelsight.interpreter.core.values import Arguments, Val, Value
from kernelsight.interpreter.objects.containers import Dict


class Partial(Value):
    __slots__ = ("arguments", "function")

    def __init__(self, function: Val, arguments: Arguments) -> None:
        if type(function) is Partial:
            # Python flattens these, which code that reads `.func` relies on.
            first = function.arguments
            positional, keywords = (
                first.positional + arguments.positional,
                first.keywords | arguments.keywords,
            )
            function, arguments = (
                function.function,
                Arguments(positional, keywords, first.open or arguments.open),
            )
        self.function: Val = function
        self.arguments: Arguments = arguments

    def call(self, frame: Frame, arguments: Arguments) -> Val:
        given = self.arguments
        positional, keywords = given.positional + arguments.positional, given.keywords | arguments.keywords
        return call(frame, self.function, Arguments(positional, keywords, given.open or arguments.open))

    def attribute(self, frame: Frame, name: str) -> Val:
        if name == "keywords":
            return Dict(frame, self.arguments.keywords.items(), self.arguments.open)
        return {"func": self.function, "args": tuple(self.arguments.positional)}.get(name, NotImplemented)

    def type_names(self) -> tuple[str, ...]:
        return ("functools.partial", "collections.abc.Callable")
