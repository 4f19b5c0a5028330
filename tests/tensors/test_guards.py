"""What a decorator does to the layout of a function's tensors is read from its source."""

import pytest

from snippets import check

GUARD = """
import functools, inspect

def guard(skip=()):
    def decorate(fn):
        names = list(inspect.signature(fn).parameters)

        @functools.wraps(fn)
        def wrapper(*args, **kwargs):
            passed = []
            for name, value in zip(names, args):
                if isinstance(value, torch.Tensor) and name not in skip:
                    value = value.contiguous()
                passed.append(value)
            first = None
            for value in passed:
                if isinstance(value, torch.Tensor):
                    first = value
                    break
            if first is None:
                return fn(*passed, **kwargs)
            with torch.cuda.device(first.device):
                return fn(*passed, **kwargs)

        return wrapper
    return decorate
"""


@pytest.mark.parametrize(("skip", "known"), [("[]", "True"), ("['x']", "True"), ("['y']", "unknown")])
def test_an_entry_is_contiguous_behind_a_guard(skip, known):
    source = f"""
        from guards import guard

        @guard(skip={skip})
        def entry(x: torch.Tensor, y: torch.Tensor):
            dense = y.is_contiguous()  # revealed: {known}
    """
    check(source, guards=GUARD)


@pytest.mark.parametrize(("skip", "mark"), [("[]", ""), ("['x']", "error: [view-not-contiguous]")])
def test_a_view_passes_where_the_guard_leaves_it(skip, mark):
    source = f"""
        from guards import guard

        @guard(skip={skip})
        def flat(x):
            return x.view(-1)  # {mark}

        def main():
            flat(torch.ones(2, 3).t())
    """
    check(source, guards=GUARD)


@pytest.mark.parametrize(
    ("more", "mark"), [("", "error: [view-not-contiguous]"), (", cast_inputs=torch.float32", "")]
)
def test_an_autocast_wrapper_leaves_tensors_alone_unless_it_casts(more, mark):
    check(f"""
        class Flat(torch.autograd.Function):
            @staticmethod
            @torch.amp.custom_fwd(device_type="cpu"{more})
            def forward(ctx, x):
                return x.view(-1)  # {mark}

        def main():
            Flat.apply(torch.ones(2, 3).t())
    """)
