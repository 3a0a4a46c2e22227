"""Writes small ONNX files, with the field numbers of onnx.proto."""

import numpy as np

ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7, "bool": 9}


def varint(number):
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + varint(rest) if rest else bytes([low])


def field(number, value):
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def value_info(name, shape, dtype):
    """A size that is a string is symbolic."""
    dims = b"".join(field(1, field(2 if isinstance(size, str) else 1, size)) for size in shape)
    return field(1, name) + field(2, field(1, field(1, ELEMENT_TYPES[dtype]) + field(2, dims)))


def initializer(name, array):
    dims = b"".join(field(1, size) for size in array.shape)
    kind = field(2, ELEMENT_TYPES[array.dtype.name])
    return dims + kind + field(8, name) + field(9, np.ascontiguousarray(array).tobytes())


def write_graph(path, nodes, inputs, outputs, dtype="float32", constant=None):
    """A node is its operator, operands and result. `inputs` and `outputs` map names to shapes."""
    graph = b"" if constant is None else field(5, initializer("constant", constant))
    for op, operands, result in nodes:
        names = b"".join(field(1, name) for name in operands)
        graph += field(1, names + field(2, result) + field(4, op))
    for number, ports in ((11, inputs), (12, outputs)):
        graph += b"".join(field(number, value_info(*port, dtype)) for port in ports.items())
    path.write_bytes(field(1, 8) + field(7, graph) + field(8, field(2, 13)))
    return path


def write(path, op, shapes, result_shape, dtype="float32", constant=None):
    """One node, which takes the inputs x0, x1, ... and then the constant, and gives y."""
    inputs = {f"x{index}": shape for index, shape in enumerate(shapes)}
    operands = [*inputs] if constant is None else [*inputs, "constant"]
    return write_graph(path, [(op, operands, "y")], inputs, {"y": result_shape}, dtype, constant)


def identity(path, shape, dtype="float32"):
    """Its output shows what the runtime was given."""
    return write(path, "Identity", [shape], shape, dtype)
