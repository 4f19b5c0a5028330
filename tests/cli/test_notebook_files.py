import json

import pytest

from kernelsight.rules import find_rule

CELLS = [
    "%load_ext autoreload\nimport torch, triton\nimport triton.language as tl\nWIDTH = 96",
    "%%bash\nfor x in *; do echo '; done",
    "@triton.jit\ndef fill(out, N: tl.constexpr):\n    cols = tl.arange(0, N)\n    tl.store(out + cols, 0.0)",
    "out = torch.empty(128, device='cuda')\n%time fill[(1,)](out, N=WIDTH)",
    "def product():\n    y = torch.ones(2, 3) @ torch.ones(3, 5)\n    return y",
]


def write(path, sources, language="python"):
    cells = [{"cell_type": "markdown", "source": "# A title"}]
    cells += [{"cell_type": "code", "source": source.splitlines(True)} for source in sources]
    path.write_text(json.dumps({"cells": cells, "metadata": {"kernelspec": {"language": language}}}))


@pytest.fixture
def notebook(project):
    write(project / "demo.ipynb", CELLS)
    return project / "demo.ipynb"


def test_check_names_the_cell(notebook, kernelsight):
    [found] = kernelsight("check", "demo.ipynb", "--format", "json").json
    assert [found[key] for key in ("cell", "line", "end_line", "column")] == [4, 3, 3, 12]
    assert (5, 2) in [(related["cell"], related["line"]) for related in found["related"]]
    text = kernelsight("check", ".").out
    assert "demo.ipynb:cell 4:3:12" in text and "%time fill" in text


def test_cost_and_shapes_name_the_cell(notebook, kernelsight):
    [report] = kernelsight("cost", "demo.ipynb::product", "--format", "json").json
    assert (report["cell"], report["line"]) == (6, 1)
    assert "demo.ipynb:cell 6:1" in kernelsight("cost", "demo.ipynb::product").out
    assert "y: float32[2, 5]" in kernelsight("shapes", "demo.ipynb").out.partition("# cell 6")[2]


def with_two_cells(source, **layout):
    imports, _, rest = source.partition("@triton")
    sources = ["%pip install triton  # é\n" + imports, f"@triton{rest}".replace("    tl.", "    é = 1; tl.")]
    cells = [{"cell_type": "code", "outputs": [1.5], "source": text.splitlines(True)} for text in sources]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "x"}, *cells]}, **layout)


@pytest.mark.parametrize(
    ("layout", "newline"),
    [({"indent": 1, "ensure_ascii": False}, "\n"), ({"indent": 2}, "\r\n"), ({"separators": (",", ":")}, "")],
)
def test_fix_changes_one_line_of_a_notebook(project, kernelsight, layout, newline):
    rule = find_rule("argument-specialised")
    bad, good = (
        f"{with_two_cells(text, **layout)}\n".replace("\n", newline) for text in (rule.bad, rule.good)
    )
    (project / "demo.ipynb").write_bytes(bad.encode())
    assert kernelsight("check", "--fix", "demo.ipynb").status == 0
    assert (project / "demo.ipynb").read_bytes() == good.encode()


def test_fix_keeps_what_no_json_writer_would_repeat(project, kernelsight):
    def spelt(code):
        decoy = json.dumps({"source": rule.bad.splitlines(True)})
        cell = json.dumps({"cell_type": "code", "source": code.splitlines(True)})
        text = f'{{"metadata" : {decoy},\r\n  \n"scale": 1.50, "cells": [{cell}]}}'
        return text.replace("import", "\\u0069mport").encode()

    rule = find_rule("argument-specialised")
    (project / "demo.ipynb").write_bytes(spelt(rule.bad))
    assert kernelsight("check", "--fix", "demo.ipynb").status == 0
    assert (project / "demo.ipynb").read_bytes() == spelt(rule.good)


@pytest.mark.parametrize("text", ["", "{", "[]", '{"cells": [1]}', '{"worksheets": []}'])
def test_a_broken_notebook_is_refused(project, kernelsight, text):
    (project / "bad.ipynb").write_text(text)
    assert "cannot be read" in kernelsight("check", "bad.ipynb").out


def test_a_notebook_in_another_language_is_passed_over(project, kernelsight):
    write(project / "stats.ipynb", ["x <- function(a) { a }"], "R")
    assert kernelsight("check", "stats.ipynb", "--format", "json").json == []


def test_reports_for_services_name_the_cell_and_offer_no_edit(notebook, kernelsight):
    [result] = kernelsight("check", "demo.ipynb", "--format", "sarif").json["runs"][0]["results"]
    assert result["message"]["text"].startswith("cell 4:3: ") and not result["fixes"]
    assert "demo.ipynb:cell 4:3:12" in kernelsight("check", "demo.ipynb", "--format", "github").out
