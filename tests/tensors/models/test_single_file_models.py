"""Models in the convention of kernel benchmarks: outputs, parameters and matmul FLOPs must equal torch's.

`sources/` holds them as text, since they keep the untidy habits of such files.
"""

from pathlib import Path

import pytest

from tensors.nn.oracle import assert_exact, models_in

MODELS = models_in(Path(__file__).with_name("sources"))


@pytest.mark.parametrize("name", MODELS)
def test_model_is_exact(name):
    assert_exact(MODELS[name])
