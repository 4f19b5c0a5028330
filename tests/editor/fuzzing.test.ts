/** From the Fuzz lens to a script that runs, in a real VS Code. */

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import * as path from "node:path";
import { after, test } from "node:test";

import { hoverOver, keepPicture, lensWith, lineWith, withRetries, Workbench } from "./workbench";

// Wrong for negative input, which only a reference can tell.
const DOUBLE = `import torch
import triton
import triton.language as tl


@triton.jit
def double_kernel(x_ptr, out_ptr, n, BLOCK: tl.constexpr):
    at = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    x = tl.load(x_ptr + at, mask=at < n)
    tl.store(out_ptr + at, x + tl.abs(x), mask=at < n)


def double(x):
    x = x.contiguous()
    out = torch.empty_like(x)
    double_kernel[(triton.cdiv(x.numel(), 64),)](x, out, x.numel(), BLOCK=64)
    return out


def double_reference(x):
    return 2 * x
`;

const workbench = new Workbench();
writeFileSync(path.join(workbench.project, "double.py"), DOUBLE);
after(() => workbench.stop());

test("Fuzz this kernel marks its finding, which leads to a script that runs", async () => {
  const page = await workbench.start("double.py", { trusted: true });
  await lensWith(page, "Fuzz this kernel").getByText("Fuzz this kernel").click();
  const choice = page.locator(".quick-input-list .monaco-list-row", { hasText: "double_reference" });
  await choice.waitFor();
  await keepPicture(page, "reference picker");
  await choice.click();
  const squiggle = page.locator(".editor-instance .squiggly-error").first();
  await squiggle.waitFor({ state: "attached" });
  assert.match(await hoverOver(page, squiggle, "kernelsight(fuzz)"), /reference/);
  await lensWith(page, "Against double_reference").waitFor();
  await keepPicture(page, "fuzz finding");

  await lineWith(page, "import torch").click();
  await page.keyboard.press("End");
  await page.keyboard.type("  # typed");
  await squiggle.waitFor({ state: "detached" });
  await withRetries(async (timeout) => {
    await page.getByText("Open the failing script").first().click({ timeout });
    await page.locator(".tab.active", { hasText: /fuzz_\d+\.py/ }).waitFor({ timeout });
  });
  await lensWith(page, "Run reproducer").getByText("Run reproducer").click();
  await page.locator(".xterm-rows", { hasText: /reproduced:.*exit\scode:\s1/s }).waitFor();
  await keepPicture(page, "fuzz script");
});
