import re

import pytest

from scripts.generate import ROOT, generated


def test_generated_files_are_up_to_date():
    assert [file.name for file, text in generated().items() if file.read_text(encoding="utf-8") != text] == []


@pytest.mark.parametrize("page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
