"""RKNN, as far as the vendor's class loads, runs and measures .rknn files."""

from __future__ import annotations

from typing import Any, Sequence

from numpy.typing import ArrayLike, DTypeLike

from outcrop import _rknn_api as c
from outcrop._compat.toolkit import Toolkit, on_error
from outcrop._library import Error

MEBIBYTE = 1 << 20


class RKNN(Toolkit):
    """Runs a .rknn file. A method that fails logs the cause, and returns -1 or None."""

    _times_layers = False

    def config(self, *arguments: Any, **settings: Any) -> int:
        """These settings are for converting, so a loaded file ignores them."""
        return 0

    @on_error(-1)
    def init_runtime(
        self,
        target: str | None = None,
        device_id: str | None = None,
        perf_debug: bool = False,
        eval_mem: bool = False,
        async_mode: bool = False,
        core_mask: int = Toolkit.NPU_CORE_AUTO,
        fallback_prior_device: str = "cpu",
    ) -> int:
        """Releases any earlier context, and makes one on this machine. 0 or -1.

        With `perf_debug`, eval_perf times each layer.
        """
        if fallback_prior_device not in ("cpu", "gpu"):
            raise Error(f"fallback_prior_device is {fallback_prior_device!r}; pass 'cpu' or 'gpu'")
        flags = c.FLAG_ASYNC if async_mode else 0
        flags |= c.FLAG_COLLECT_PERF if perf_debug else 0
        flags |= c.FLAG_PREFER_GPU if fallback_prior_device == "gpu" else 0
        self._times_layers = perf_debug
        return self._start(target, flags, core_mask)

    @on_error(None)
    def inference(
        self,
        inputs: Sequence[ArrayLike],
        data_format: str | Sequence[str | None] | None = None,
        inputs_pass_through: Sequence[int] | None = None,
        get_frame_id: bool = False,
        *,
        data_type: DTypeLike | Sequence[DTypeLike] = None,
    ) -> list[Any] | None:
        """As RKNNLite.inference."""
        arguments = (inputs, data_type, data_format, inputs_pass_through)
        return self._infer(arguments, get_frame_id, reuse=False)

    @on_error(None)
    def eval_perf(
        self,
        is_print: bool = True,
        fix_freq: bool = True,
        *,
        inputs: Sequence[ArrayLike] | None = None,
        data_format: str | Sequence[str | None] | None = None,
    ) -> str | None:
        """Runs once, and describes the time that it took on the backend in use."""
        runtime = self._runtime()
        if inputs is not None:
            runtime.set_inputs(inputs, data_format=data_format)
        runtime.run()
        if self._times_layers:
            detail = runtime.context.query(c.Query.PERF_DETAIL, c.PerfDetail())
            text: str = detail.perf_data.decode(errors="replace")
        else:
            microseconds = runtime.get_run_perf().run_duration
            text = f"Total Time(us): {microseconds}\nFPS: {1e6 / max(microseconds, 1):.2f}\n"
        if is_print:
            print(text, end="")
        return text

    @on_error(None)
    def eval_memory(self, is_print: bool = True) -> dict[str, int] | None:
        """The bytes that the model takes of the NPU's memory."""
        sizes = self._runtime().context.query(c.Query.MEM_SIZE, c.MemSize())
        model = sizes.total_weight_size + sizes.total_internal_size
        other = max(sizes.total_dma_allocated_size - model, 0)
        detail = {
            "weight_memory": sizes.total_weight_size,
            "internal_memory": sizes.total_internal_size,
            "other_memory": other,
            "total_memory": model + other,
        }
        if is_print:
            for name, size in detail.items():
                print(f"{name}: {size / MEBIBYTE:.2f} MiB")
        return detail

    @on_error(-1)
    def _convert(self, *arguments: Any, **settings: Any) -> int:
        raise Error("Outcrop runs .rknn files but makes none; convert with RKNN-Toolkit2")

    load_caffe = load_darknet = load_onnx = load_pytorch = load_tensorflow = load_tflite = _convert
    build = export_rknn = accuracy_analysis = _convert
