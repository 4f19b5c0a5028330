"""Hands each tested value to the check for its kind."""

from __future__ import annotations

import ast

from kernelsight.checking.truth import ambiguity, compiled, methods
from kernelsight.interpreter.core.choices import Choice, narrow
from kernelsight.interpreter.core.domain import Domain
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import Val, Value
from kernelsight.tensors.tensor import Tensor


class TestedValues(Domain):
    def on_test(self, frame: Frame, node: ast.expr, value: Val) -> None:
        if type(value) is Choice:
            value = narrow(value, frame.facts)
        if type(value) is Choice:
            present = [option for option in value.options() if option is not None]
            if len(present) != 1 or not isinstance(present[0], Tensor):
                return
            value = present[0]
        if not isinstance(value, Value) or frame.run.is_silent:
            return
        if isinstance(value, Tensor):
            if not ambiguity.check_tensor(frame, node, value) and not value.storage.contents:
                compiled.check_branch(frame, node)
        elif type(node) is ast.Attribute:
            methods.check_called(frame, node, value)
        elif type(node) is ast.Name and isinstance(value, Opaque):
            ambiguity.check_optional(frame, node, value)
