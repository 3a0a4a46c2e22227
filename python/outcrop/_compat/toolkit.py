"""The methods that RKNNLite and RKNN have in common."""

from __future__ import annotations

import functools
import operator
import os
import threading
from typing import Any, Callable, TypeVar, cast

from outcrop import _rknn_api as c
from outcrop._compat.context import ModelFile
from outcrop._compat.log import Log
from outcrop._compat.runtime import Runtime
from outcrop._compat.socs import check_target, socs_by_design, socs_like
from outcrop._library import Error, LoggedError
from outcrop._model import Model

Method = TypeVar("Method", bound=Callable[..., Any])

RULE = "=" * 46


def on_error(result: int | None) -> Callable[[Method], Method]:
    """The vendor's convention: a method that fails logs why, and returns `result`.

    Calls on one object also take turns, so that each thread gets the outputs for its own inputs.
    """

    def decorate(method: Method) -> Method:
        @functools.wraps(method)
        def guarded(self: Toolkit, *arguments: Any, **keywords: Any) -> Any:
            try:
                with self._lock:
                    return method(self, *arguments, **keywords)
            except Error as error:
                facts = {"is_printed": isinstance(error, LoggedError)}
                self.rknn_log.logger.error("%s: %s", method.__name__, str(error), extra=facts)
                return result

        return cast(Method, guarded)

    return decorate


class Toolkit:
    NPU_CORE_AUTO = 0
    NPU_CORE_0 = 1
    NPU_CORE_1 = 2
    NPU_CORE_2 = 4
    NPU_CORE_0_1 = 3
    NPU_CORE_0_1_2 = 7
    NPU_CORE_ALL = 0xFFFF

    def __init__(
        self, verbose: bool = False, verbose_file: str | os.PathLike[str] | None = None
    ) -> None:
        """`verbose` logs the versions and the tensors. `verbose_file` gets the log too."""
        self.verbose = verbose
        self.rknn_log = Log(verbose, verbose_file)
        self.rknn_runtime: Runtime | None = None
        self._file: ModelFile | None = None
        self._running_file: ModelFile | None = None
        self._lock = threading.RLock()

    @on_error(-1)
    def load_rknn(self, path: str | os.PathLike[str], key_path: str | None = None) -> int:
        """Reads the file; init_runtime checks it. No key opens an encrypted one. 0 or -1."""
        self._file = None  # A failure must not leave an earlier model to be run in its place.
        self._file = ModelFile.load(path)
        return 0

    @on_error(None)
    def get_sdk_version(self) -> str | None:
        """The versions of the runtime and the driver. None before init_runtime."""
        return "\n".join([RULE, "RKNN VERSION:", *self._versions(), RULE, ""])

    @on_error(None)
    def list_support_target_platform(
        self, rknn_model: str | os.PathLike[str] | None = None
    ) -> dict[str, list[str]] | None:
        """Prints and returns the SoCs that can run a file or, without one, all by NPU design."""
        platforms = socs_by_design()
        if rknn_model is not None:
            soc = Model(rknn_model).soc.lower()
            platforms = {"filled_target_platform": [soc], "support_target_platform": socs_like(soc)}
        for name, socs in platforms.items():
            print(f"{name}: {', '.join(socs)}")
        return platforms

    def list_devices(self) -> tuple[list[str], list[str]]:
        """The boards that are attached by adb and by ntb: none, since models always run here."""
        return [], []

    @on_error(None)
    def release(self) -> None:
        """Frees the context. It may be repeated, and init_runtime works again afterwards."""
        if self.rknn_runtime is not None and self._running_file is not None:
            self._running_file.destroy_context(self.rknn_runtime.context)
        self.rknn_runtime = self._running_file = None

    def _runtime(self) -> Runtime:
        if self.rknn_runtime is None:
            raise Error("there is no context; call init_runtime first")
        return self.rknn_runtime

    def _versions(self) -> list[str]:
        version = self._runtime().context.query(c.Query.SDK_VERSION, c.SdkVersion())
        return [f"  API: {version.api_version.decode()}", f"  DRV: {version.drv_version.decode()}"]

    def _start(self, target: str | None, flags: int, core_mask: int) -> int:
        if self._file is None:
            raise Error("no model is loaded; call load_rknn first")
        try:
            core_mask = operator.index(core_mask)
        except TypeError:
            raise Error(f"core_mask is {core_mask!r}; pass an NPU_CORE_ constant") from None
        self.release()
        runtime = Runtime(self._file.create_context(flags), self.rknn_log.logger)
        if target:
            check_target(target, runtime.context.soc())
        if core_mask != self.NPU_CORE_AUTO:
            runtime.set_core_mask(core_mask)
        self.rknn_runtime, self._running_file = runtime, self._file
        self._log_model(runtime)
        return 0

    def _log_model(self, runtime: Runtime) -> None:
        log = self.rknn_log.logger.info
        log(", ".join(line.strip() for line in self._versions()))
        for kind, count in zip(("input", "output"), runtime.get_in_out_num()):
            for index in range(count):
                attr = runtime.get_tensor_attr(index, kind == "output")
                facts = (attr.label, attr.dtype, attr.shape, attr.scale, attr.zp)
                log("%s %d %s: %s %s, scale %g, zero point %d", kind, index, *facts)

    def _infer(self, inputs: tuple[Any, ...], get_frame_id: bool, reuse: bool) -> list[Any]:
        """`inputs` holds the arguments of Runtime.set_inputs."""
        runtime = self._runtime()
        runtime.set_inputs(*inputs)
        _, frame = runtime.run()
        outputs = runtime.get_outputs(reuse=reuse)
        return [*outputs, frame] if get_frame_id else outputs
