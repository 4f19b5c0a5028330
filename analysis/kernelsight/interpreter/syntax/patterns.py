"""The patterns of a `match` statement."""

from __future__ import annotations

import ast

from kernelsight.interpreter.core.conditions import Truth, all_of, any_of, both, unknown_truth
from kernelsight.interpreter.core.frame import Frame
from kernelsight.interpreter.core.library import LIBRARY
from kernelsight.interpreter.core.operations import attribute
from kernelsight.interpreter.core.truth import equal, truth_of
from kernelsight.interpreter.core.unknowns import Opaque
from kernelsight.interpreter.core.values import CONSTANT_TYPES, Arguments, Val
from kernelsight.interpreter.objects.containers import List
from kernelsight.interpreter.objects.sequences import has_gap, items_of
from kernelsight.interpreter.syntax.names import store_name


def matches(frame: Frame, pattern: ast.pattern, subject: Val) -> Truth:
    """Whether `subject` fits, binding the pattern's names as if it does."""
    match pattern:
        case ast.MatchValue(value=value):
            return equal(frame, subject, frame.value(value))
        case ast.MatchSingleton(value=constant):
            return equal(frame, subject, constant)
        case ast.MatchOr(patterns=patterns):
            return any_of(matches(frame, option, subject) for option in patterns)
        case ast.MatchAs(pattern=inner, name=name):
            if name:
                store_name(frame, name, subject)
            return True if inner is None else matches(frame, inner, subject)
        case ast.MatchSequence(patterns=patterns) if not any(type(p) is ast.MatchStar for p in patterns):
            if type(subject) in CONSTANT_TYPES:
                return False
            is_sequence = type(subject) is tuple or (isinstance(subject, List) and subject.kind == "list")
            if is_sequence and not has_gap(items := items_of(frame, subject)):
                fits = (matches(frame, part, item) for part, item in zip(patterns, items, strict=True))
                return len(items) == len(patterns) and all_of(fits)
        case ast.MatchClass(cls=cls, patterns=[], kwd_attrs=names, kwd_patterns=patterns):
            arguments = Arguments([subject, frame.value(cls)])
            truth = truth_of(frame, LIBRARY.rules["builtins.isinstance"](frame, arguments))
            for attribute_name, part in zip(names, patterns, strict=True):
                if truth is not False:
                    truth = both(truth, matches(frame, part, attribute(frame, subject, attribute_name)))
            return truth
    for node in ast.walk(pattern):
        if bound := getattr(node, "name", None) or getattr(node, "rest", None):
            store_name(frame, bound, Opaque())
    return unknown_truth()
