import re

import pytest

from scripts.doc_examples import PAGES, programs, refreshed, run
from scripts.generate import generated

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def test_generated_files_are_up_to_date():
    assert [file.name for file, text in generated().items() if file.read_text(encoding="utf-8") != text] == []


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@each_page
def test_the_commands_print_what_the_manual_shows(page):
    text = page.read_text(encoding="utf-8")
    assert refreshed(text) == text


@each_page
def test_the_programs_in_the_manual_run(page, tmp_path):
    results = [run("python -", tmp_path, program) for program in programs(page.read_text(encoding="utf-8"))]
    assert [result.stdout for result in results if result.returncode] == []
