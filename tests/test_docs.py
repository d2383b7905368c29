import dataclasses
import re

import pytest

from bgru_caru.config import Settings
from tests.helpers import ROOT, python

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_python_snippets_run_in_order(tmp_path):
    text = "\n".join(page.read_text("utf-8") for page in PAGES)
    snippets = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert snippets
    (tmp_path / "snippets.py").write_text("\n".join(snippets), "utf-8")
    python("snippets.py", cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = "".join(page.read_text("utf-8").split("```")[::2])
    for target in re.findall(r"\]\((?!http)([^)#]+)", prose):
        assert (page.parent / target).exists(), target


def test_every_setting_is_documented():
    usage = (ROOT / "docs" / "usage.md").read_text("utf-8")
    assert [
        field.name
        for field in dataclasses.fields(Settings)
        if field.metadata.get("flag", True) and f"--{field.name}`" not in usage
    ] == []
