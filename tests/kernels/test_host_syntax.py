"""Python and PyTorch habits that Triton's compiler refuses, beside spellings that it takes."""

import pytest

SOURCE = """
PAIR = (1.0, 2.0)
TABLE = {{"a": 1.0}}
WRAPPED = tl.constexpr((1.0, 2.0))

class Settings:
    scale = 2.0

SETTINGS = Settings()

@triton.jit
def kernel(x, n, s, B: tl.constexpr):
    i = tl.arange(0, B)
    v = tl.load(x + i) * s
    m = tl.load(x + i[:, None] * B + i[None, :])
    {body}

def main():
    x = torch.ones(256)
    {launch}
"""
LAUNCH = "kernel[(1,)](x, 12, 2.0, 16)"

REFUSED = {
    "block-dtype": [
        "v = v.to(torch.float32)",
        "v = tl.zeros([B], dtype=torch.half)",
        "v = v.to(float)",
        "v = v.to('float16')",
        "v = v.to(x.dtype)",
        "v = tl.zeros([B], x.dtype)",
        "v = v / tl.sqrt(B)",
    ],
    "block-axis": ["v = tl.max(v, 0.0)", "v = tl.min(v, v)"],
    "block-indexing": ["best, place = tl.max(v, 0)"],
    "constexpr-required": [
        "v = tl.arange(0, B / 2)",
        "W: tl.constexpr = n // 2\n    v = tl.arange(0, W)",
        "shape = (B, B)\n    v = tl.zeros(shape, tl.float32)",
        "tl.static_assert(n > 0)",
    ],
    "kernel-call-arguments": ["v = v.sum(dim=0)"],
    "kernel-host-call": ["v = abs(v)", "v += sum(v)", "v /= float(n)", "v += len(v)", "v = divmod(B, 2)"],
    "kernel-plain-global": ["v *= PAIR[0]", "v *= TABLE['a']", "v *= SETTINGS.scale"],
    "kernel-undefined-name": ["v += x.stride(0)", "v += n.float()"],
    "kernel-unsupported-syntax": [
        "m = m @ m",
        "v = v if B in (8, 16) else -v",
        "for j in (1, 2): v += j",
        "for j in tl.arange(0, B): v += j",
        "for j in range(n): v += j\n    else: v += 1",
        "if n > 2: raise ValueError",
    ],
    "kernel-type-change": ["while n > 1: n /= 2"],
}
TAKEN = [
    "v = v.to(x.dtype.element_ty)",
    "v = v / tl.sqrt(B * 1.0)",
    "v += tl.sum(v).item() + tl.sum(v, keep_dims=True).item()",
    "v += float(B) + int(B / 2) + len(v.shape)",
    "v = tl.arange(0, int(B / 2))",
    "v *= WRAPPED[0]",
    "v = v.sum(axis=0)",
    "shape: tl.constexpr = (B, B)\n    v = tl.zeros(shape, tl.float32)",
    "parts = [v]\n    parts = parts + [v]\n    v = parts[1]",
    "W: tl.constexpr = n // 2\n    v += W",
    "if B > 64: raise ValueError",
]


@pytest.mark.parametrize(("rule", "body"), [(rule, body) for rule in REFUSED for body in REFUSED[rule]])
def test_refused_in_a_kernel(judged, rule, body):
    judged(SOURCE.format(body=f"{body}  # error: [{rule}]", launch=LAUNCH))


@pytest.mark.parametrize("body", TAKEN)
def test_taken_in_a_kernel(judged, body):
    judged(SOURCE.format(body=body, launch=LAUNCH))


@pytest.mark.parametrize(
    "launch",
    [
        "kernel[(1,)](x, 12, 2.0, 16, num_warps=6)  # error: [launch-arguments]",
        "kernel[(1,)](x, 'relu', 2.0, 16)  # error: [launch-arguments]",
        "kernel[lambda: (1,)](x, 12, 2.0, 16)  # error: [launch-grid]",
        "kernel[(x.shape,)](x, 12, 2.0, 16)  # error: [launch-grid]",
        "kernel[lambda *_: (1,)](x, 12, 2.0, 16, num_warps=8)",
    ],
)
def test_launches(judged, launch):
    judged(SOURCE.format(body="pass", launch=launch))


def test_arithmetic_on_a_specialised_argument_stays_a_plain_integer(judged):
    body = "v /= (n + 1).to(tl.float32)  # error: [argument-specialised]"
    judged(SOURCE.format(body=body, launch="kernel[(1,)](x, 1, 2.0, 16)"))
