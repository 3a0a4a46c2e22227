"""RKNNLite, with the methods and conventions of the vendor's class."""

from __future__ import annotations

from typing import Any, Sequence

from numpy.typing import ArrayLike, DTypeLike

from outcrop import _rknn_api as c
from outcrop._compat.toolkit import Toolkit, on_error


class RKNNLite(Toolkit):
    """Runs a .rknn file. A method that fails logs the cause, and returns -1 or None."""

    @on_error(-1)
    def init_runtime(
        self,
        target: str | None = None,
        device_id: str | None = None,
        async_mode: bool = False,
        core_mask: int = Toolkit.NPU_CORE_AUTO,
    ) -> int:
        """Releases any earlier context, and makes one on this machine. 0 or -1.

        With `async_mode`, inference returns the outputs of the call before.
        """
        return self._start(target, c.FLAG_ASYNC if async_mode else 0, core_mask)

    @on_error(None)
    def inference(
        self,
        inputs: Sequence[ArrayLike],
        data_type: DTypeLike | Sequence[DTypeLike] = None,
        data_format: str | Sequence[str | None] | None = None,
        inputs_pass_through: Sequence[int] | None = None,
        get_frame_id: bool = False,
        reuse_outputs: bool = False,
    ) -> list[Any] | None:
        """Runs once, without the GIL, and returns an array for each output, or None.

        4-D inputs are NHWC unless `data_format` says 'nchw', and their shapes select among a
        dynamic model's. `get_frame_id` appends the run's number. With `reuse_outputs` the next
        such call overwrites the arrays.
        """
        arguments = (inputs, data_type, data_format, inputs_pass_through)
        return self._infer(arguments, get_frame_id, reuse_outputs)
