"""Where the stubs of torch's and ExecuTorch's pass classes are."""

from pathlib import Path

FX_STUBS = Path(__file__).absolute().parent / "stubs" / "fx.py"
EXIR_STUBS = FX_STUBS.with_name("exir.py")
