"""Turns what `rknn convert` writes back into the float network that its author had.

The export keeps the file's quantisation, and spells each activation as a table. A peer that had to
run those tables would lose for a reason that none of its users has.
"""

from collections.abc import Callable

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

Reals = NDArray[np.float64]


def sigmoid(x: Reals) -> Reals:
    return np.asarray(0.5 + 0.5 * np.tanh(x / 2))


def hard_sigmoid(x: Reals) -> Reals:
    return np.asarray(np.clip(x / 6 + 0.5, 0, 1))


CURVES: dict[str, Callable[[Reals], Reals]] = {
    "Sigmoid": sigmoid,
    "Swish": lambda x: x * sigmoid(x),
    "HardSigmoid": hard_sigmoid,
    "HardSwish": lambda x: x * hard_sigmoid(x),
    "Tanh": np.tanh,
}


def recognise(x: Reals, y: Reals) -> tuple[str, float]:
    """The curve and the factor for which y = curve(factor * x)."""
    factors = np.geomspace(1, 64, 1500) / x.max()
    errors = {
        name: np.abs(curve(factors[:, None] * x) - y).max(axis=1) for name, curve in CURVES.items()
    }
    name = min(errors, key=lambda name: float(errors[name].min()))
    if errors[name].min() > 0.01 * np.abs(y).max():
        raise ValueError("a table is none of the known curves")
    return name, float(factors[errors[name].argmin()])


class Rewriter:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self.graph = graph
        self.constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        self.writers = {name: node for node in graph.node for name in node.output}

    def written_by(self, name: str, op: str) -> bool:
        return name in self.writers and self.writers[name].op_type == op

    def add_constant(self, values: Reals) -> str:
        name = f"real_{len(self.constants)}"
        self.constants[name] = values.astype(np.float32)
        return name

    def dequantise(self, node: onnx.NodeProto) -> None:
        if node.input[0] in self.constants:
            steps, scale, zero = (self.constants[name].astype(np.float64) for name in node.input)
            shape = [1] * steps.ndim
            if scale.size > 1:
                shape[node.attribute[0].i] = -1
            reals = (steps - zero.reshape(shape)) * scale.reshape(shape)
            self.constants[node.output[0]] = reals.astype(np.float32)
        else:
            source = self.writers[node.input[0]].input[0]
            node.CopyFrom(helper.make_node("Identity", [source], node.output))

    def scale_result(self, name: str, factor: float) -> None:
        """Folds the factor into the constants of a Conv or a Mul, and of an Add behind them."""
        node = self.writers[name]
        if node.op_type == "Add":
            self.scale_result(node.input[0], factor)
        for number in range(1, len(node.input)):
            node.input[number] = self.add_constant(self.constants[node.input[number]] * factor)

    def name_table(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        """Of x * slopes[segment] + intercepts[segment], whose negative segments come last."""
        x, slope = self.writers[node.input[0]].input
        slopes = self.constants[self.writers[slope].input[0]]
        intercepts = self.constants[self.writers[node.input[1]].input[0]]
        position = self.writers[self.writers[slope].input[1]]
        while position.op_type != "Mul":
            position = self.writers[position.input[0]]
        segments = np.arange(1 - len(slopes) // 2, len(slopes) // 2 - 1, 8)
        points = (segments + 0.5) / float(self.constants[position.input[1]])
        curve, factor = recognise(points, points * slopes[segments] + intercepts[segments])
        self.scale_result(x, factor)
        if curve == "Swish":
            gate = helper.make_node("Sigmoid", [x], [slope + "_gate"])
            return [gate, helper.make_node("Mul", [x, gate.output[0]], node.output)]
        attributes = {"alpha": 1 / 6} if curve == "HardSigmoid" else {}
        return [helper.make_node(curve, [x], node.output, **attributes)]

    def rewrite(self) -> None:
        nodes = []
        for node in self.graph.node:
            if node.op_type == "DequantizeLinear":
                self.dequantise(node)
            is_table = node.op_type == "Add" and self.written_by(node.input[1], "Gather")
            nodes += self.name_table(node) if is_table else [node]
        needed = {output.name for output in self.graph.output}
        kept = []
        for node in reversed(nodes):
            if needed.intersection(node.output) and node.output[0] not in self.constants:
                needed.update(node.input)
                kept.append(helper.make_node(node.op_type, node.input, node.output))
                kept[-1].attribute.extend(node.attribute)
        for stale in ("node", "initializer", "value_info"):
            self.graph.ClearField(stale)
        self.graph.node.extend(reversed(kept))
        for name in sorted(needed.intersection(self.constants)):
            self.graph.initializer.append(numpy_helper.from_array(self.constants[name], name))


def to_float_form(model: onnx.ModelProto) -> None:
    Rewriter(model.graph).rewrite()
