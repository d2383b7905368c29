"""Writing an ONNX graph as Python's expressions."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from bgru_caru.runtime.sessions import WEIGHTS_LOCATION

OPSET, IR_VERSION = 18, 8
FLOAT, INTEGER = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64


@dataclass(frozen=True)
class Value:
    """A tensor. A float beside it in an expression is a float32, and an int an int64."""

    graph: Graph
    name: str

    def op(self, kind: str, *others: Any, **attributes: Any) -> Value:
        return self.graph.op(kind, self, *others, **attributes)

    def __add__(self, other: Any) -> Value:
        return self.op("Add", other)

    def __sub__(self, other: Any) -> Value:
        return self.op("Sub", other)

    def __rsub__(self, other: Any) -> Value:
        return self.graph.op("Sub", other, self)

    def __mul__(self, other: Any) -> Value:
        return self.op("Mul", other)

    def __truediv__(self, other: Any) -> Value:
        return self.op("Div", other)

    def __matmul__(self, other: Any) -> Value:
        return self.op("MatMul", other)

    def batch_matmul(self, other: Value) -> Value:
        """Of two stacks of matrices. The second operand of `@` is a kernel."""
        return self.op("MatMul", other, _batched=True)

    def __neg__(self) -> Value:
        return self.op("Neg")

    def cast(self, to: int = FLOAT) -> Value:
        return self.op("Cast", to=to)

    def sum(self, axis: int) -> Value:
        return self.op("ReduceSum", [axis])

    def max(self, axis: int) -> Value:
        return self.op("ReduceMax", [axis])

    def reshape(self, *shape: int) -> Value:
        """0 keeps an axis's size."""
        return self.op("Reshape", shape)

    def transpose(self, *axes: int) -> Value:
        return self.op("Transpose", perm=axes)

    def size(self, axis: int) -> Value:
        """As a vector of one."""
        return self.op("Shape", start=axis, end=axis + 1)

    def slice(self, axis: int, start: int, end: int) -> Value:
        return self.op("Slice", [start], [end], [axis])

    def split(self, sizes: Any, axis: int, count: int) -> list[Value]:
        return self.graph.ops("Split", [self, sizes], count, axis=axis)

    def spread(self, axis: int) -> Value:
        """The next op broadcasts it along this axis, so its gradient is summed over that."""
        return self.op("Identity", _spread=axis)


@dataclass(frozen=True)
class Node:
    """An attribute whose name starts with _ is a note for its gradient, and isn't written."""

    kind: str
    inputs: list[Value]
    outputs: list[Value]
    attributes: dict[str, Any]


# Takes the body's graph, the states and one step's inputs. Gives the next states, and its outputs.
Body = Callable[["Graph", list[Value], list[Value]], tuple[list[Value], list[Value]]]


class Graph:
    """The nodes in the order in which they were made. The body of a loop has a `parent`."""

    def __init__(self, parent: Graph | None = None) -> None:
        self.nodes: list[Node] = []
        self._root: Graph = parent._root if parent else self
        self._numbers = itertools.count()
        self._inputs: list[onnx.ValueInfoProto] = []
        self._stored: dict[str, onnx.TensorProto] = {}

    def input(self, name: str | None, shape: Sequence[Any], kind: int = FLOAT) -> Value:
        name = name or self._name()
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return Value(self, name)

    def weight(self, name: str, shape: Sequence[int]) -> Value:
        """The graph has only its name and shape. The runtime hands ONNX Runtime the numbers."""
        tensor = onnx.TensorProto(name=name, dims=shape, data_type=FLOAT)
        tensor.data_location = onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=WEIGHTS_LOCATION)
        self._root._stored[name] = tensor
        return Value(self, name)

    def value(self, given: Any) -> Value:
        """In this graph, from one of any graph around it, or from numbers."""
        if isinstance(given, Value):
            return Value(self, given.name)
        array, name = np.asarray(given), self._name()
        array = array.astype(np.float32 if array.dtype.kind == "f" else np.int64)
        self._root._stored[name] = numpy_helper.from_array(array, name)
        return Value(self, name)

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> Value:
        return self.ops(kind, inputs, 1, **attributes)[0]

    def ops(self, kind: str, inputs: Sequence[Any], count: int, **attributes: Any) -> list[Value]:
        outputs = [Value(self, self._name()) for _ in range(count)]
        self.nodes.append(Node(kind, list(map(self.value, inputs)), outputs, attributes))
        return outputs

    def scan(
        self,
        body: Body,
        widths: Sequence[int],
        inputs: Sequence[tuple[Value, int | None]],
        reverse: bool = False,
        gradient: Callable[..., Value] | None = None,
    ) -> list[Value]:
        """Runs the body along `[time, batch, ...]`, from states of zeros, and stacks its outputs.

        Args:
            inputs: Each with its width, or with None if it is `[time, batch]` of whole numbers.
            gradient: Its rule, as in `gradients`.
        """
        inner = Graph(self)
        states = [inner.input(None, ["batch", width]) for width in widths]
        own = [
            inner.input(None, ["batch", width]) if width else inner.input(None, ["batch"], INTEGER)
            for _, width in inputs
        ]
        following, outputs = body(inner, states, own)
        batch = inputs[0][0].size(1)
        zeros = [self.op("ConstantOfShape", batch.op("Concat", [w], axis=0)) for w in widths]
        return self.ops(
            "Scan",
            [*zeros, *(value for value, _ in inputs)],
            len(states) + len(outputs),
            body=inner._written([*following, *outputs]),
            _gradient=gradient,
            num_scan_inputs=len(inputs),
            scan_input_directions=[int(reverse)] * len(inputs),
            scan_output_directions=[int(reverse)] * len(outputs),
        )[len(states) :]

    def serialized(self, **outputs: tuple[Value, int]) -> bytes:
        """Takes each output with its rank."""
        for name, (value, _) in outputs.items():
            self.nodes.append(Node("Identity", [value], [Value(self, name)], {}))
        graph = self._written([Value(self, name) for name in outputs])
        for output, (_, rank) in zip(graph.output, outputs.values(), strict=True):
            output.CopyFrom(helper.make_tensor_value_info(output.name, FLOAT, [None] * rank))
        used = _used(graph)
        graph.initializer.extend(own for name, own in self._stored.items() if name in used)
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return bytes(model.SerializeToString())

    def _written(self, outputs: Sequence[Value]) -> onnx.GraphProto:
        """With only the nodes that the outputs need. Each output must be one node's own."""
        made = {value.name for node in self.nodes for value in node.outputs}
        names = [each.name for each in outputs]
        names = [
            name if name in made and name not in names[:i] else self.op("Identity", outputs[i]).name
            for i, name in enumerate(names)
        ]
        needed, nodes = set(names), []
        for node in reversed(self.nodes):
            own = [value.name for value in node.outputs]
            if not needed.isdisjoint(own):
                given = [value.name for value in node.inputs]
                attributes = {k: v for k, v in node.attributes.items() if k[0] != "_"}
                nodes.append(helper.make_node(node.kind, given, own, **attributes))
                needed |= {*given, *(_used(attributes["body"]) if "body" in attributes else ())}
        described = [helper.make_tensor_value_info(name, FLOAT, None) for name in names]
        return helper.make_graph(nodes[::-1], self._name(), self._inputs, described)

    def _name(self) -> str:
        return f"v{next(self._root._numbers)}"


def _used(graph: onnx.GraphProto) -> set[str]:
    bodies = (each.g for node in graph.node for each in node.attribute if each.name == "body")
    return {name for node in graph.node for name in node.input}.union(*map(_used, bodies))
