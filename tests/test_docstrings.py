"""Every public name says what it takes, and the examples in its docstring run."""

import doctest
import inspect
import re
from dataclasses import is_dataclass
from importlib import import_module
from importlib.util import find_spec

import pytest
from matplotlib import pyplot

MODULES = ["ordhinge", "ordhinge.plot", "ordhinge.simulate"]
MODULES += ["ordhinge.torch"] if find_spec("torch") else []
# Hooks that torch calls, and users do not.
HOOKS = "extra_repr", "reset_parameters"


def public_names():
    """The exported functions and classes, and those methods of theirs that this package defines."""
    found = {}
    for module in map(import_module, MODULES):
        for name in module.__all__:
            if callable(value := getattr(module, name)):
                found[value] = name
    for owner in filter(inspect.isclass, list(found)):
        for name, method in inspect.getmembers(owner, inspect.isroutine):
            ours = (getattr(method, "__module__", None) or "").startswith("ordhinge")
            if ours and callable(method) and not name.startswith("_") and name not in HOOKS:
                found.setdefault(method, f"{found[owner]}.{name}")
    return found


def is_result(value):
    """Whether it is a class that functions return, so that users do not call it."""
    return is_dataclass(value) or hasattr(value, "_fields")


def listed_parameters(text):
    section = re.search(r"^Parameters\n-+\n(.*?)(\n\w+\n---|\Z)", text, re.MULTILINE | re.DOTALL)
    entries = re.findall(r"^\**(\w+(?:, \**\w+)*)(?: :|$)", section[1] if section else "", re.M)
    return set(re.findall(r"\w+", " ".join(entries)))


def each(values):
    return pytest.mark.parametrize("value", values, ids=[PUBLIC[value] for value in values])


PUBLIC = public_names()


@pytest.mark.parametrize("name", MODULES)
def test_every_exported_name_exists(name):
    module = import_module(name)
    for exported in set(module.__all__) - {"plot", "simulate"}:
        assert callable(getattr(module, exported)), exported


@each(list(PUBLIC))
def test_parameters_are_documented(value):
    """Each is listed under Parameters or, in a short docstring, named in backticks."""
    text = inspect.getdoc(value)
    assert text
    if not is_result(value):
        parameters, listed = set(inspect.signature(value).parameters), listed_parameters(text)
        assert parameters - {"self"} - listed - set(re.findall(r"`(\w+)", text)) == set()
        assert listed <= parameters or inspect.signature(value).parameters.get("options")


@each([value for value, name in PUBLIC.items() if "." not in name and not is_result(value)])
def test_functions_and_classes_have_an_example(value):
    assert ">>> " in inspect.getdoc(value)


@each([value for value in PUBLIC if ">>> " in (inspect.getdoc(value) or "")])
def test_examples_run(value, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(inspect.getdoc(value), {}, PUBLIC[value], "", 0)
    result = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE).run(examples)
    pyplot.close("all")
    assert result.attempted and not result.failed
