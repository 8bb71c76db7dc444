"""Write a network or a comparison to a folder."""

from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from ordhinge._inputs.options import check_choice
from ordhinge._output import staged_folder, write_csv, write_settings
from ordhinge.network.comparison import Comparison
from ordhinge.network.graphml import write_graphml
from ordhinge.network.prepare import Part, PreparedTable
from ordhinge.network.result import Network
from ordhinge.plot.canvas import FORMATS, figure_files
from ordhinge.plot.factors import hidden_factors
from ordhinge.plot.networks import draw_comparison, draw_network
from ordhinge.plot.scene import Scene
from ordhinge.report.content import comparison_content, network_content
from ordhinge.report.page import write_page

_DPI = 300


def save_network(
    net: Network, folder: str | PathLike[str], formats: str | Sequence[str], style: dict[str, Any]
) -> None:
    formats, scene = _checked(formats), Scene.of_network(net, **style)
    with staged_folder(folder, writer="network") as staging:
        _write_graph(net, staging)
        write_csv(net.modules, staging / "modules.csv", index=True)
        write_csv(net.properties.to_frame(), staging / "properties.csv", index=True)
        write_csv(net.left_out, staging / "left_out.csv")
        write_settings("network", _record(net), staging)
        with figure_files([staging / f"network.{suffix}" for suffix in formats], _DPI):
            draw_network(net, scene)
        factors = _write_factors(net, staging, formats)
        write_page(network_content(net, scene), factors, staging / "report.html")


def save_comparison(
    result: Comparison,
    folder: str | PathLike[str],
    formats: str | Sequence[str],
    style: dict[str, Any],
) -> None:
    formats, scene = _checked(formats), Scene.of_comparison(result, **style)
    groups = [
        {"level": str(level), "samples": len(net.table.samples)}
        for level, net in result.networks.items()
    ]
    record = {"groups": groups, "p_value": result.p_value} | _record(result)
    with staged_folder(folder, writer="compare") as staging:
        write_csv(result.differences, staging / "differences.csv")
        write_csv(result.candidates, staging / "tested.csv")
        for number, net in enumerate(result.networks.values(), 1):
            _write_graph(net, staging, f"_{number}")
        write_csv(result.table.left_out, staging / "left_out.csv")
        write_settings("comparison", record, staging)
        with figure_files([staging / f"comparison.{suffix}" for suffix in formats], _DPI):
            draw_comparison(result, scene)
        factors = _write_factors(result.pooled, staging, formats)
        write_page(comparison_content(result, scene), factors, staging / "report.html")


def _checked(formats: str | Sequence[str]) -> list[str]:
    formats = [formats] if isinstance(formats, str) else list(dict.fromkeys(formats))
    for suffix in formats:
        check_choice(suffix, "formats", FORMATS)
    return formats


def _write_graph(net: Network, folder: Path, tag: str = "") -> None:
    write_csv(net.edges, folder / f"edges{tag}.csv")
    write_csv(net.nodes, folder / f"nodes{tag}.csv", index=True)
    write_graphml(net, folder / f"network{tag}.graphml")


def _write_factors(net: Network, folder: Path, formats: list[str]) -> bytes | None:
    """Returns their figure as PNG for the report, if there are any."""
    if not net.factors.shape[1]:
        return None
    write_csv(net.factors.rename_axis("sample"), folder / "factors.csv", index=True)
    write_csv(net.loadings, folder / "loadings.csv", index=True)
    with figure_files([folder / f"factors.{suffix}" for suffix in {"png", *formats}]):
        hidden_factors(net)
    return (folder / "factors.png").read_bytes()


def _record(result: Network | Comparison) -> dict[str, Any]:
    table = result.table
    filters = {
        "min_prevalence": table.min_prevalence,
        "min_depth": _by_table(table, lambda part: part.min_depth),
    }
    return {
        "settings": result.settings | filters,
        "normalization": _by_table(table, lambda part: part.normalization.method),
        "covariates": table.covariate_terms,
        "samples": {"read": table.n_input_samples, "used": len(table.samples)},
        "variables": {"read": len(table.names), "used": len(table.kept)},
        "summary": result.summary().splitlines(),
    }


def _by_table(table: PreparedTable, value: Callable[[Part], Any]) -> Any:
    """The value of the only table, or each table's under its name."""
    parts = table.parts
    return {part.name: value(part) for part in parts} if len(parts) > 1 else value(parts[0])
