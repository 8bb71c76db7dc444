"""Import what saving needs while a fit runs, which leaves the interpreter free."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from threading import Thread


@contextmanager
def importing(*modules: str) -> Iterator[None]:
    def load() -> None:
        with suppress(ImportError):  # saving will meet it again, and report it
            for name in modules:
                import_module(name)

    thread = Thread(target=load)
    thread.start()
    try:
        yield
    finally:
        thread.join()
