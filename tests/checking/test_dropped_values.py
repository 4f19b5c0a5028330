"""Results, values and options that have no effect."""

from snippets import check

DROPPED, UNREAD = "  # warning: [discarded-result]", "  # warning: [unread-value]"


def test_an_out_of_place_operation_is_no_statement():
    check(f"""
def f(x: torch.Tensor, scores, mask, model, seen, timed):
    x.to("cuda"){DROPPED}
    scores.masked_fill(mask, 0){DROPPED}
    scores.masked_fill_(mask, 0)
    model.to("cuda")
    model.half()
    seen.add(1)
    timed.contiguous()
    return model(x, scores), seen
""")


def test_an_overwritten_value_is_a_warning_only_beside_the_line_that_was_copied():
    source = f"""
def copied(dx, dz, shape):
    dx = dx.reshape(shape)
    dx = dz.reshape(shape) if dz is not None else None{UNREAD}
    return dx, dz

def leftover(x):
    y = x.exp()
    y = x.sin()AUDIT
    return y

def read_after_the_loop(xs):
    for x in xs:
        y = x.exp()
        if x.sum() > 0:
            break
        y = x.sin()
    return y
"""
    check(source.replace("AUDIT", ""))
    check(source.replace("AUDIT", "  # hint: [unread-value]"), audit=True)


def test_a_value_that_is_read_only_on_the_other_branch():
    source = """
def f(self, x, condition):
    if self.inject:
        extra = x.exp()
    elif condition is not None:
        extra = condition.exp(){}
    {}
    if self.inject:
        x = x + extra
    return x
"""
    check(source.format(UNREAD, "pass"))
    check(source.format("", "self.inject = True"))


def test_an_option_without_effect_is_an_audit_finding():
    source = """
class Pool(torch.nn.Module):
    def __init__(
        self,
        bias=True,{0}
        squeeze=None,{0}
        device=None,
        scale=1.0,
    ):
        super().__init__()
        squeeze = squeeze or False
        self.scale = scale

    def forward(self, x, causal=False):
        x = x * self.scale
        x = x.exp()
        return x
"""
    check(source.format(""))
    check(source.format("  # hint: [unused-option]"), audit=True)


def test_a_comparison_that_is_ruled_out_is_a_warning_if_it_looks_misspelt():
    source = """
def f(mode):
    if mode not in ("token", "v1", "map"):
        raise ValueError(mode)
    a = mode != "map "  # warning: [impossible-comparison]
    b = mode == "tokens"  # warning: [impossible-comparison]
    c = mode == "v2"{}
    mode2 = mode == "v1"
    return a, b, c, mode2
"""
    check(source.format(""))
    check(source.format("  # hint: [impossible-comparison]"), audit=True)
