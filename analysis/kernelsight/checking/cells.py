"""Where the cells of a notebook begin, in the module that is made of them."""

import ast
import re

from kernelsight.source.file import SourceFile
from kernelsight.source.notebook import SUFFIX

_HEADING = re.compile(r"# cell \d+|if True:")


def starts_cell(file: SourceFile, previous: ast.stmt, statement: ast.stmt) -> bool:
    between = file.lines[previous.end_lineno : statement.lineno]
    return file.path.suffix == SUFFIX and any(map(_HEADING.fullmatch, between))
