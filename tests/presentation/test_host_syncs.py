"""Host syncs are shown and counted, and are no findings."""

from kernelsight import Workspace
from snippets import check, write_project

SOURCE = """
class Model(nn.Module):
    def forward(self, x: torch.Tensor):
        peak = x.max().item()  # waits
        if x.sum() > 0:  # waits
            x = x / peak
        rows = x.cpu().tolist()  # waits
        widths = torch.arange(4).tolist()
        return x * int(x.shape[0]) * float(x.mean())  # waits

    def describe(self, x: torch.Tensor):
        return x.tolist()
"""
WAITING = [number for number, line in enumerate(SOURCE.split("\n"), 1) if "# waits" in line]


def test_the_syncs_of_a_forward_are_marked(tmp_path):
    check(SOURCE)
    path = write_project(tmp_path, SOURCE)
    assert [span.line for span in Workspace(tmp_path).host_syncs(path)] == WAITING


def test_the_cost_report_counts_them(tmp_path):
    path = write_project(tmp_path, SOURCE)
    report = next(each for each in Workspace(tmp_path).cost(path) if each.name == "Model")
    assert [each["line"] for each in report.to_json()["host_syncs"]] == WAITING
    assert "host syncs: 4 (main.py:4, " in report.to_text()
