"""Tensors that come from NumPy and from a `DataLoader` have the shape and type that they really get."""

import pytest

from snippets import PRELUDE, check

HEAD = """
import numpy as np
from torch.utils.data import DataLoader, Dataset, TensorDataset

class Pairs(Dataset):
    def __init__(self):
        self.rows = torch.ones(8, 5)

    def __len__(self):
        return 8

    def __getitem__(self, index):
        return self.rows[index], index

table = np.random.default_rng(0).normal(size=(200, 4))
"""


@pytest.mark.parametrize(
    "expression",
    [
        "torch.from_numpy(np.sin(np.linspace(0, 1, 200)).reshape(-1, 2))",
        "torch.tensor((table - table.mean(axis=0)) / table.std(0))",
        "torch.as_tensor(table[:80, None, 1] * 2)",
        "torch.from_numpy(np.eye(3).astype(np.float32))",
        "torch.from_numpy(np.hstack([table, table])).view(200, 8)",
        "next(iter(DataLoader(TensorDataset(torch.ones(8, 3), torch.arange(8)), 4, shuffle=True)))[1]",
        "next(iter(DataLoader(Pairs(), batch_size=4)))[0].sum(0)",
    ],
)
def test_shape_and_type(expression):
    scope = {}
    exec(f"{PRELUDE}{HEAD}y = {expression}", scope)
    label = f"{str(scope['y'].dtype).removeprefix('torch.')}{list(scope['y'].shape)}"
    check(f"{HEAD}y = {expression}  # revealed: {label}\n")


def test_what_a_loader_may_change_is_left_open():
    check(f"""{HEAD}
for x, _ in DataLoader(Pairs(), 4, collate_fn=hidden_library.collate):
    x @ torch.ones(7)
for (x,) in DataLoader(TensorDataset(torch.ones(6, 3)), 4):
    x.view(2, 3)
torch.ones(2, 2) @ (torch.ones(2) * table[0, 0] * table.mean())
""")
