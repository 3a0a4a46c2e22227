"""A small transformer encoder with random weights, as PyTorch would export it."""

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import helper, numpy_helper

TOKENS, WIDTH, HEADS, LAYERS = 128, 256, 4, 4


class Encoder:
    def __init__(self) -> None:
        self.random = np.random.default_rng(0)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def constant(self, values: ArrayLike, kind: str = "float32") -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values, kind), name))
        return name

    def apply(self, op: str, *inputs: str, **attributes: object) -> str:
        name = f"{op}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(op, inputs, [name], name, **attributes))
        return name

    def linear(self, x: str, inputs: int, outputs: int) -> str:
        weights = self.constant(self.random.normal(0, inputs**-0.5, (inputs, outputs)))
        bias = self.constant(self.random.normal(0, 0.1, outputs))
        return self.apply("Add", self.apply("MatMul", x, weights), bias)

    def norm(self, x: str) -> str:
        gain, bias = (self.constant(self.random.normal(mean, 0.1, WIDTH)) for mean in (1, 0))
        return self.apply("LayerNormalization", x, gain, bias)

    def heads(self, x: str, order: list[int]) -> str:
        shape = self.constant([1, TOKENS, HEADS, WIDTH // HEADS], "int64")
        split = self.apply("Reshape", self.linear(x, WIDTH, WIDTH), shape)
        return self.apply("Transpose", split, perm=order)

    def attention(self, x: str) -> str:
        scores = self.apply("MatMul", self.heads(x, [0, 2, 1, 3]), self.heads(x, [0, 2, 3, 1]))
        scores = self.apply("Mul", scores, self.constant((WIDTH // HEADS) ** -0.5))
        mixed = self.apply("MatMul", self.apply("Softmax", scores), self.heads(x, [0, 2, 1, 3]))
        joined = self.apply("Transpose", mixed, perm=[0, 2, 1, 3])
        shape = self.constant([1, TOKENS, WIDTH], "int64")
        return self.linear(self.apply("Reshape", joined, shape), WIDTH, WIDTH)

    def layer(self, x: str) -> str:
        x = self.norm(self.apply("Add", x, self.attention(x)))
        wide = self.apply("Gelu", self.linear(x, WIDTH, 4 * WIDTH))
        return self.norm(self.apply("Add", x, self.linear(wide, 4 * WIDTH, WIDTH)))


def generate_transformer() -> onnx.ModelProto:
    encoder = Encoder()
    x = "tokens"
    for _ in range(LAYERS):
        x = encoder.layer(x)
    first, last = (
        helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [1, TOKENS, WIDTH])
        for name in ("tokens", x)
    )
    graph = helper.make_graph(encoder.nodes, "encoder", [first], [last], encoder.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=9)
