"""The examples in the README and the docs run, and their links lead somewhere."""

import re
import shlex
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest
from matplotlib import pyplot

from ordhinge.cli import main

ROOT = Path(__file__).parent.parent
PAGES = {
    path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
}


def pages_with(text):
    chosen = [path for path in PAGES if text in PAGES[path]]
    return pytest.mark.parametrize("page", chosen, ids=[path.name for path in chosen])


@pages_with("```python")
def test_python_examples(page, tmp_path, monkeypatch, request):
    monkeypatch.chdir(tmp_path)
    for name in set(re.findall(r'"(tools/[\w.]+)"', PAGES[page])):
        (tmp_path / "tools").mkdir(exist_ok=True)
        shutil.copyfile(request.getfixturevalue("data") / name, tmp_path / name)
    names = {"__name__": "__main__"}
    for code in re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL):
        for extra in "torch", "distributed":
            if re.search(f"(import|from) {extra}", code) and not find_spec(extra):
                pytest.skip(f"{extra} is not installed")
        exec(compile(code, page.name, "exec"), names)
        pyplot.close("all")
    assert "oh" in names


@pages_with("\nordhinge ")
def test_commands(page, data, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = PAGES[page].replace("\\\n", " ")  # a command may go on over several lines
    for line in re.findall(r"^ordhinge ((?:demo|\w+ \S+\.).*)", text, re.MULTILINE):
        words = [
            str(data / word) if (data / word).is_file() else word for word in shlex.split(line)
        ]
        assert main(words) == 0, line


@pages_with("](")
def test_links(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
