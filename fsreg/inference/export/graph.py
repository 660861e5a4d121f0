"""Writing an ONNX graph as arithmetic."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from onnx import helper, numpy_helper


@dataclass
class Graph:
    nodes: list[Any] = field(default_factory=list)
    constants: list[Any] = field(default_factory=list)

    def constant(self, array: Any, dtype: Any) -> "Value":
        self.constants.append(
            numpy_helper.from_array(np.asarray(array, dtype), f"constant{len(self.constants)}")
        )
        return Value(self, self.constants[-1].name, np.dtype(dtype))


@dataclass(frozen=True)
class Value:
    graph: Graph
    name: str
    dtype: np.dtype

    def op(self, kind: str, *others: Any, dtype: Any = None, name: str = "", **attributes: Any) -> "Value":
        """An operator on this value and others. Numbers and arrays among them take this one's type."""
        inputs = [
            other if isinstance(other, Value) else self.graph.constant(other, self.dtype)
            for other in (self, *others)
        ]
        name = name or f"{kind.lower()}{len(self.graph.nodes)}"
        self.graph.nodes.append(
            helper.make_node(kind, [value.name for value in inputs], [name], **attributes)
        )
        return Value(self.graph, name, np.dtype(dtype or self.dtype))

    def cast(self, dtype: Any, name: str = "") -> "Value":
        return self.op("Cast", dtype=dtype, name=name, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def indexed(self, kind: str, *indices: Any, **attributes: Any) -> "Value":
        """An operator whose other inputs are whole numbers."""
        return self.op(kind, *(self.graph.constant(index, np.int64) for index in indices), **attributes)

    def row_sums(self) -> "Value":
        return self.indexed("ReduceSum", [1])

    def choose(self, chosen: Any, other: "Value") -> "Value":
        """`chosen` where this is true, and `other` elsewhere."""
        chosen = chosen if isinstance(chosen, Value) else self.graph.constant(chosen, other.dtype)
        return self.op("Where", chosen, other, dtype=other.dtype)

    def __add__(self, other: Any) -> "Value":
        return self.op("Add", other)

    def __sub__(self, other: Any) -> "Value":
        return self.op("Sub", other)

    def __mul__(self, other: Any) -> "Value":
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> "Value":
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> "Value":
        return self.op("MatMul", other)

    def __gt__(self, other: Any) -> "Value":
        return self.op("Greater", other, dtype=bool)
