"""The docs' examples run as written, and print what their comments say."""

import doctest
import re
import runpy
from pathlib import Path

import lowdist as ld
import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_prints_what_it_says(code, tmp_path, monkeypatch, capsys, request):
    if "SparkSession" in code:
        request.getfixturevalue("spark")
    monkeypatch.chdir(tmp_path)
    Path("cities.csv").write_text("name,lat,lon\nParis,48.86,2.35\nLondon,51.51,-0.13\n")
    exec(code, {})
    printed = capsys.readouterr().out.splitlines()
    for promised in re.findall(r"^print\(.*\)  # (.*)$", code, re.MULTILINE):
        assert promised in printed


@pytest.mark.parametrize("call", [ld.spanning_tree, ld.knn, ld.hdbscan])
def test_a_docstring_example(call):
    (example,) = doctest.DocTestFinder(recurse=False).find(call)
    failed, attempted = doctest.DocTestRunner().run(example)
    assert (failed, attempted > 0) == (0, True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_headings(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#([^)]+)", page.read_text()):
        text = (page.parent / file if file else page).read_text()
        headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    listed = re.findall(r"\(docs/([\w-]+\.md)", PAGES[0].read_text())
    assert {page.name for page in PAGES[1:]} == set(listed)


def test_the_api_reference_is_that_of_the_package():
    current = runpy.run_path(str(ROOT / "scripts" / "api_reference.py"))["reference"]()
    assert re.findall(r".*: $", current, re.MULTILINE) == [], "These need a docstring."
    written = (ROOT / "docs" / "api.md").read_text()
    assert written == current, "Run: python scripts/api_reference.py"
