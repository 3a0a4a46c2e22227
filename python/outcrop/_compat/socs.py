"""Which SoCs can run a model, from the library's table."""

from __future__ import annotations

from outcrop import _rknn_ext as ext
from outcrop._library import Error, python_text


def socs_by_design() -> dict[str, list[str]]:
    """SoCs with one NPU design take the same files. Scripts expect lower case."""
    designs: dict[str, list[str]] = {}
    for row in ext.rows_of(ext.library().rknn_ext_get_soc, ext.SocInfo):
        design = python_text(row.npu_design or row.name)
        designs.setdefault(design, []).append(python_text(row.name).lower())
    return designs


def socs_like(soc: str) -> list[str]:
    return next((socs for socs in socs_by_design().values() if soc.lower() in socs), [])


def check_target(target: str, soc: str) -> None:
    """`target` names the board that the script means, and `soc` the one that the model is for."""
    if target.lower() not in ("simulator", *socs_like(soc)):
        raise Error(f"target is {target!r}, but the model runs on {' and '.join(socs_like(soc))}")
