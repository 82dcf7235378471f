import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
QUICK = ["own-worlds", "puddle", "mlirl", "q-learning", "trust"]


@pytest.mark.parametrize("page", ["README.md", *(f"docs/{name}.md" for name in QUICK)])
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
