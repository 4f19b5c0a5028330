"""How many steps an entry may take. It follows from the entry's own code, and from nothing around it."""

import ast

ENTRY_STEPS = 30_000
FACTORY_STEPS = 700
MOST_FACTORY_STATEMENTS = 8


def is_registered_factory(node: ast.AST) -> bool:
    """A decorated function that needs no argument and returns what it builds from a few settings.

    A model zoo has a hundred in a file, and each would build a whole model whose classes are checked anyway.
    """
    if not isinstance(node, ast.FunctionDef) or not node.decorator_list:
        return False
    arguments = node.args
    return (
        len(arguments.posonlyargs) + len(arguments.args) == len(arguments.defaults)
        and len(node.body) <= MOST_FACTORY_STATEMENTS
        and isinstance(node.body[-1], ast.Return)
        and not _computes(node)
    )


def _computes(function: ast.FunctionDef) -> bool:
    """Whether it calls something that it has made, as one does to run a model."""
    nodes = [node for statement in function.body for node in ast.walk(statement)]
    made = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    callees = (node.func for node in nodes if isinstance(node, ast.Call))
    return any(isinstance(callee, ast.Call) or getattr(callee, "id", None) in made for callee in callees)
