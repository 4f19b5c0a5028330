"""What one file's top level writes into another's objects is not seen by files that do not import it."""

from itertools import permutations

import pytest

from kernelsight import Workspace

CONFIG = "class Config:\n    width = 6\nCONFIG = Config()\nTWICE = 2 * CONFIG.width\n"
HEAD = "import torch\nfrom config import CONFIG, TWICE\n"
PRODUCT = "def {}():\n    return torch.zeros(4, {}) @ torch.zeros({}, 7)\n"


@pytest.mark.parametrize(
    "override",
    [
        "CONFIG.width = 5\n" + PRODUCT.format("f", "CONFIG.width", 5),
        "setattr(CONFIG, 'width', 5)\nprint(TWICE)\n",
        "def narrow(f):\n    CONFIG.width = 5\n    return f\n@narrow\ndef g(): pass\n",
    ],
)
def test_an_override_stays_with_its_file(tmp_path, override):
    products = [("good", "CONFIG.width", 6), ("derived", "TWICE", 12), ("bad", "CONFIG.width", 5)]
    (tmp_path / "config.py").write_text(CONFIG)
    (tmp_path / "debug.py").write_text(HEAD + override)
    (tmp_path / "train.py").write_text(HEAD + "".join(PRODUCT.format(*each) for each in products))
    for order in permutations(["debug.py", "train.py"]):
        workspace = Workspace(tmp_path)
        lines = {
            name: [found.span.line for found in workspace.check(tmp_path / name).diagnostics]
            for name in order
        }
        assert lines == {"debug.py": [], "train.py": [8]}


def test_an_importer_sees_the_override(tmp_path):
    (tmp_path / "config.py").write_text(CONFIG)
    (tmp_path / "debug.py").write_text(HEAD + "CONFIG.width = 5\n")
    main = tmp_path / "main.py"
    main.write_text("import torch\nfrom debug import CONFIG\n" + PRODUCT.format("f", "CONFIG.width", 6))
    assert [found.rule for found in Workspace(tmp_path).check(main).diagnostics] == ["matmul-mismatch"]
