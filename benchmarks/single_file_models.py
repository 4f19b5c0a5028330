"""Compares cost reports of single-file models with `FlopCounterMode` on the meta device.

`model_sources/` holds the models as text, in the format of `tests/tensors/models/sources`.
"""

import argparse
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))

from tensors.nn.oracle import analysed, models_in, real  # noqa: E402

LEAST_EXACT = 0.95
COMPARED = ("outputs", "parameters", "matmul_flops")


def remarks_on(source: str) -> dict[str, str]:
    """How the report differs from torch's figures, and what else it says about this correct model."""
    report, diagnostics = analysed(source)
    expected = real(source)
    differences = [
        f"{key} {report[key]}, not {expected[key]}" for key in COMPARED if report[key] != expected[key]
    ]
    remarks = {
        "inexact": "; ".join(differences),
        "false diagnostic": "; ".join(found.message for found in diagnostics),
        "at least": ", ".join(report["uncosted"]),
    }
    return {kind: text for kind, text in remarks.items() if text}


def main() -> int:
    models = models_in(HERE / "model_sources")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the models to compare; by default, all")
    names = parser.parse_args().names or list(models)
    if unknown := [name for name in names if name not in models]:
        parser.error(f"no model is called {unknown[0]}")
    counts = dict.fromkeys(("inexact", "false diagnostic", "at least"), 0)
    for name in names:
        for kind, text in remarks_on(models[name]).items():
            counts[kind] += 1
            print(f"{name}: {kind}: {text}", flush=True)
    print(f"{len(names)} models:", ", ".join(f"{count} {kind}" for kind, count in counts.items()))
    return int(len(names) - counts["inexact"] < LEAST_EXACT * len(names))


if __name__ == "__main__":
    raise SystemExit(main())
