"""How many steps an entry may take. It follows from the entry's own code, and from nothing around it.

A factory returns a model without running it. A model zoo has a hundred in a file, and each would build a
whole network whose classes are checked anyway, so a factory has a small budget.
"""

import ast

from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.run import Run
from kernelsight.interpreter.core.values import Val
from kernelsight.interpreter.objects.classes import Class

ENTRY_STEPS = 30_000
BUILDING_STEPS = 1500
"""For a factory, from where it starts on its model."""
REGISTERED_STEPS = 400
"""For the whole of a short, decorated factory that needs no argument."""
MOST_REGISTERED_STATEMENTS = 8


class Budget:
    def __init__(self, run: Run, steps: int) -> None:
        self._run = run
        self.steps = run.steps = steps
        """All that the entry may take."""

    def limit_factory(self, node: ast.AST) -> None:
        """Lower the budget, if this function turns out to be a factory."""
        if not isinstance(node, ast.FunctionDef) or not (last := _returned_call(node)):
            return
        if _is_registered(node) and not _computes(node):
            self._leave(REGISTERED_STEPS)
            return

        def on_call(frame: Frame, callee: Val) -> None:
            if _is_model(callee) and any(each.node is last for each in frame.stack()):
                self._leave(BUILDING_STEPS)
                self._run.on_call = None

        self._run.on_call = on_call

    def _leave(self, steps: int) -> None:
        surplus = max(0, self._run.steps - steps)
        self._run.steps -= surplus
        self.steps -= surplus


def _returned_call(function: ast.FunctionDef) -> ast.Call | None:
    match function.body:
        case [*_, ast.Return(ast.Call() as call)]:
            return call
        case [*_, ast.Assign([ast.Name(name)], ast.Call() as call), ast.Return(ast.Name(returned))]:
            return call if name == returned else None
    return None


def _computes(function: ast.FunctionDef) -> bool:
    """Whether it calls something that it has made, as one does to run a model."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    made = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    callees = (node.func for node in nodes if isinstance(node, ast.Call))
    return any(isinstance(callee, ast.Call) or getattr(callee, "id", None) in made for callee in callees)


def _is_registered(function: ast.FunctionDef) -> bool:
    arguments = function.args
    return (
        bool(function.decorator_list)
        and len(arguments.posonlyargs) + len(arguments.args) == len(arguments.defaults)
        and len(function.body) <= MOST_REGISTERED_STATEMENTS
    )


def _is_model(callee: Val) -> bool:
    """A class of the user's that derives from a library's, as one does from `nn.Module`."""
    if not isinstance(callee, Class) or LIBRARY.is_stub(callee.module):
        return False
    return any(LIBRARY.is_stub(base.module) for base in callee.classes())
