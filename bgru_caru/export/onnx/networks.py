"""A network's graphs, by the names that `runtime.network` runs them under.

They depend on the layers and their shapes, and hold no weights.
"""

import itertools
from typing import Any

import keras

from bgru_caru.export.onnx.bgru import AttentionHead
from bgru_caru.export.onnx.caru import document_logits
from bgru_caru.export.onnx.gradients import gradients
from bgru_caru.export.onnx.graph import INTEGER, Graph, Value
from bgru_caru.export.onnx.padding import Padding
from bgru_caru.export.onnx.recurrence import ConvertedCell, both_ways
from bgru_caru.layers import Recurrence, TextUnitGRUCell


def onnx_graphs(network: keras.Model) -> dict[str, bytes]:
    encoder = _Encoder(network)
    graphs = {"projection": encoder.projection()}
    graphs |= {"sequences": encoder.sequences(), "sequences_gradient": encoder.gradient()}
    if encoder.head is None:
        graphs |= {"documents": _documents(network, False)}
        graphs |= {"documents_gradient": _documents(network, True)}
    elif all(type(cell) is TextUnitGRUCell for cell in encoder.first_cells):
        graphs["sequence"] = encoder.one_sequence()
    return graphs


class _Encoder:
    """From word vectors to a row for each sequence: a BGRU's logits, or a stack's last state."""

    def __init__(self, network: keras.Model) -> None:
        self._size = size = network.get_layer("embedding").output_dim
        cells: list[Any] = [each.cell for each in network.layers if isinstance(each, Recurrence)]
        self.head, self.first_cells = None, cells[:1]
        if not cells:
            bgru, self.head = network.get_layer("bgru"), AttentionHead(network)
            self.first_cells = [bgru.forward_layer.cell, bgru.backward_layer.cell]
        self._directions = [ConvertedCell(cell, size) for cell in self.first_cells]
        self._for_bag = self.head.for_bag if self.head and self.head.has_bag else None
        self._deeper = [ConvertedCell(cell, cell.units) for cell in cells[1:]]

    def projection(self) -> bytes:
        graph = Graph()
        vectors = graph.input("vectors", ["words", self._size])
        projected = [own for cell in self._directions for own in cell.project(vectors)]
        projected += [self._for_bag(vectors)] if self._for_bag else []
        return graph.serialized(**{f"table_{i}": (own, 2) for i, own in enumerate(projected)})

    def sequences(self) -> bytes:
        """`rows` has each token's row in the tables that `projection` gave."""
        graph = Graph()
        padding, starts = Padding.from_inputs(graph)
        rows, states = graph.input("rows", ["tokens"], INTEGER), []
        gates, words = self._tables(graph)
        for tables, (cell, steps) in zip(gates, self._ways(padding), strict=True):
            own = rows.op("Gather", (starts + steps).transpose(1, 0))
            states.append(cell.run_on_rows(tables, own))
        bag = words and words.op("Gather", rows.op("Gather", starts + padding.positions))
        return graph.serialized(outputs=(self._outputs(states, padding, bag, False)[0], 2))

    def gradient(self) -> bytes:
        """Of `outputs` · `slopes`, with respect to a scale for each token's vector."""
        graph = Graph()
        padding, starts = Padding.from_inputs(graph)
        vectors, scales = (
            graph.input("vectors", ["tokens", self._size]),
            graph.input("scales", ["tokens", 1]),
        )

        def scaled(tokens: Value) -> Value:
            return vectors.op("Gather", tokens) * scales.op("Gather", tokens).spread(2)

        states = [
            cell.run(cell.project(scaled((starts + steps).transpose(1, 0))), True)
            for cell, steps in self._ways(padding)
        ]
        bag = self._for_bag(scaled(starts + padding.positions)) if self._for_bag else None
        outputs, alpha = self._outputs(states, padding, bag, True)
        [gradient] = gradients(graph, [(outputs, graph.input("slopes", ["batch", None]))], [scales])
        attention = {"attention": (alpha, 2)} if alpha else {}
        return graph.serialized(gradient=(gradient, 2), **attention)

    def one_sequence(self) -> bytes:
        """One kernel for the whole loop, where each of a `Scan`'s ops costs more than its work."""
        assert self.head is not None
        graph = Graph()
        rows = graph.input("rows", ["tokens"], INTEGER)
        gates, words = self._tables(graph)
        projected = [[table.op("Gather", rows) for table in own] for own in gates]
        bag = words and words.op("Gather", rows.reshape(1, -1))
        h = both_ways(self.first_cells, projected)  # (5)
        return graph.serialized(outputs=(self.head(h, Padding(rows.size(0), True), bag)[0], 2))

    def _tables(self, graph: Graph) -> tuple[list[list[Value]], Value | None]:
        """The outputs of `projection` as inputs: each direction's gates', and any bag's."""
        names = (f"table_{i}" for i in itertools.count())
        gates = [
            [graph.input(next(names), ["words", cell.units]) for _ in range(cell.gates)]
            for cell in self._directions
        ]
        return gates, graph.input(next(names), ["words", None]) if self._for_bag else None

    def _ways(self, padding: Padding) -> list[tuple[ConvertedCell, Value]]:
        """Each direction, and which token it reads at each step. That is each token's step too."""
        orders = padding.positions, padding.last - padding.positions
        return list(zip(self._directions, orders, strict=False))

    def _outputs(
        self, states: list[Value], padding: Padding, bag: Value | None, differentiable: bool
    ) -> tuple[Value, Value | None]:
        if self.head is not None:
            forward, backward = (
                padding.from_steps(own, cell.units, steps)
                for own, (cell, steps) in zip(states, self._ways(padding), strict=True)
            )
            return self.head(forward + backward, padding, bag)  # (5)
        [x] = states
        for cell in self._deeper:
            x = cell.run(cell.project(x), differentiable)
        return padding.from_steps(x, self._directions[0].units, padding.last).reshape(0, -1), None


def _documents(network: keras.Model, gradient: bool) -> bytes:
    """`neighbours` has the rows of `states` that each sentence's convolution sees."""
    graph, convolution = Graph(), network.get_layer("convolution_1")
    padding, starts = Padding.from_inputs(graph)
    states = graph.input("states", ["rows", convolution.kernel.shape[0] // convolution.span])
    neighbours = graph.input("neighbours", ["sentences", convolution.span], INTEGER)
    seen = states.op("Gather", neighbours.op("Gather", starts + padding.positions))
    logits = document_logits(network, seen, padding)
    if not gradient:
        return graph.serialized(outputs=(logits, 2))
    [found] = gradients(graph, [(logits, graph.input("slopes", ["batch", None]))], [states])
    return graph.serialized(gradient=(found, 2))
