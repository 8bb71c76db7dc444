"""Put a report's content, scripts and styles into one file."""

import base64
import json
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Any


def write_page(content: dict[str, Any], factors_png: bytes | None, path: Path) -> None:
    """Users' text goes in as JSON alone, which the page shows as text and never as markup."""
    if factors_png:
        content = content | {"figure": base64.b64encode(factors_png).decode()}
    data = json.dumps(content, allow_nan=False, separators=(",", ":")).replace("<", r"\u003c")
    page, style, script = (
        files(__package__).joinpath(f"report.{suffix}").read_text("utf-8")
        for suffix in ("html", "css", "js")
    )
    text = Template(page).substitute(style=style, library=_library(), data=data, script=script)
    path.write_text(text, encoding="utf-8")


def _library() -> str:
    """vis-network with its licence, from pyvis, which is not imported as that takes a second."""
    spec = find_spec("pyvis")
    if spec is None or spec.origin is None:
        raise ImportError("report.html needs the package pyvis; install it with pip.")
    script = Path(spec.origin).parent / "lib" / "vis-9.1.2" / "vis-network.min.js"
    return script.read_text("utf-8").partition("//# sourceMappingURL")[0]
