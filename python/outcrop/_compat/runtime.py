"""One context with its tensors: what scripts know as `rknn_runtime`."""

from __future__ import annotations

import logging
from typing import Any, Sequence

import numpy as np
from numpy.typing import NDArray

from outcrop import _rknn_api as c
from outcrop._arrays import result_dtype
from outcrop._compat.context import Context, call
from outcrop._compat.feeds import Feed, has_shape, make_feeds
from outcrop._compat.flows import GeneralFlow, ZeroCopyFlow
from outcrop._library import Error

FREE_AXIS = 0  # Of an ONNX file, in its range of shapes.


class Runtime:
    """The public methods are those of the vendor's class that scripts call. They raise Error."""

    def __init__(self, context: Context, logger: logging.Logger) -> None:
        self.context = context
        self._logger = logger
        self._counts = context.query(c.Query.IN_OUT_NUM, c.InputOutputNum())
        self._describe_tensors(c.Query.INPUT_ATTR, c.Query.OUTPUT_ATTR)
        self._shape_sets = self._query_shape_sets() if context.is_dynamic else []
        self._selected: Sequence[tuple[int, ...]] | None = None
        self._reshaped_inputs: set[int] = set()
        self._reused_results: list[NDArray[Any]] = []
        self._flow: GeneralFlow | ZeroCopyFlow = (
            GeneralFlow(context)
            if context.has_general_flow
            else ZeroCopyFlow(context, self._outputs)
        )

    def get_in_out_num(self) -> tuple[int, int]:
        return len(self._inputs), len(self._outputs)

    def get_tensor_attr(self, index: int, is_output: bool = False) -> c.TensorAttr:
        return c.TensorAttr.from_buffer_copy((self._outputs if is_output else self._inputs)[index])

    def get_run_perf(self) -> c.PerfRun:
        return self.context.query(c.Query.PERF_RUN, c.PerfRun())

    def set_core_mask(self, core_mask: int) -> int:
        call("rknn_set_core_mask", self.context.handle, core_mask)
        return 0

    def set_inputs(
        self,
        inputs: Any,
        data_type: Any = None,
        data_format: Any = None,
        inputs_pass_through: Any = None,
    ) -> None:
        feeds = make_feeds(inputs, self._inputs, data_type, data_format, inputs_pass_through)
        if self.context.is_dynamic:
            self._select_shapes(feeds)
        for attr, feed in zip(self._inputs, feeds):
            if not feed.is_pass_through:
                self._check_shape(attr, feed.array)
        self._flow.write(self._inputs, feeds)

    def run(self, get_frame_id: bool = False) -> tuple[int, int]:
        """0, and the number of this run."""
        extend = c.RunExtend()
        call("rknn_run", self.context.handle, extend)
        return 0, extend.frame_id

    def get_outputs(self, get_frame_id: bool = False, reuse: bool = False) -> list[NDArray[Any]]:
        results = self._reused_results if reuse else []
        if not results:
            results += [np.empty(attr.shape, result_dtype(attr.dtype)) for attr in self._outputs]
        self._flow.read(self._outputs, results)
        return list(results)

    def _describe_tensors(self, of_input: c.Query, of_output: c.Query) -> None:
        query, counts = self.context.query, self._counts
        self._inputs = [query(of_input, c.TensorAttr(index)) for index in range(counts.n_input)]
        if not self.context.has_general_flow:
            self._inputs = [self.context.as_nhwc(attr) for attr in self._inputs]
        self._outputs = [query(of_output, c.TensorAttr(index)) for index in range(counts.n_output)]

    def _query_shape_sets(self) -> list[Sequence[tuple[int, ...]]]:
        shapes_by_input = []
        for attr in self._inputs:
            listed = self.context.query(c.Query.INPUT_DYNAMIC_RANGE, c.InputRange(attr.index))
            rows = listed.dyn_range[: listed.shape_number]
            shapes_by_input.append([tuple(row[: listed.n_dims]) for row in rows])
        return list(zip(*shapes_by_input))

    def _find_shape_set(self, arrays: Sequence[NDArray[Any]]) -> Sequence[tuple[int, ...]]:
        given = tuple(array.shape for array in arrays)
        has_free_axes = any(FREE_AXIS in shape for shape in self._shape_sets[0])
        if given in self._shape_sets or has_free_axes:
            return given
        fitting = [shapes for shapes in self._shape_sets if all(map(has_shape, arrays, shapes))]
        if len(fitting) != 1:
            listed = " or ".join(str(list(shapes)) for shapes in self._shape_sets)
            raise Error(f"the inputs have the shapes {list(given)}, but the model takes {listed}")
        return fitting[0]

    def _select_shapes(self, feeds: Sequence[Feed]) -> None:
        shapes = self._find_shape_set([feed.array for feed in feeds])
        if shapes == self._selected:
            return
        attrs = (c.TensorAttr * len(shapes))(*self._inputs)
        for attr, shape in zip(attrs, shapes):
            if len(shape) != attr.n_dims:
                raise Error(f"input {attr.label} has {attr.n_dims} axes, but the array is {shape}")
            attr.dims[: len(shape)] = shape
        call("rknn_set_input_shapes", self.context.handle, len(attrs), attrs)
        self._selected = shapes
        self._reused_results = []
        self._describe_tensors(c.Query.CURRENT_INPUT_ATTR, c.Query.CURRENT_OUTPUT_ATTR)

    def _check_shape(self, attr: c.TensorAttr, array: NDArray[Any]) -> None:
        if has_shape(array, attr.shape):
            return
        facts = f"input {attr.label} takes the shape {attr.shape}, but has {array.shape}"
        if array.size != attr.n_elems:
            raise Error(facts)
        # Scripts get away with this on the vendor's package, and some mean it.
        if attr.fmt == c.FORMAT_NHWC and array.ndim > 1 and attr.index not in self._reshaped_inputs:
            self._reshaped_inputs.add(attr.index)
            self._logger.warning(
                "%s; its elements are read in their order, so for NCHW pass data_format='nchw'",
                facts,
            )
