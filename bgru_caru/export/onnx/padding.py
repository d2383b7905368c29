"""A batch of sequences in a graph, filled up to one length by repeating each one's last item.

A repeat changes no maximum, so only sums need a mask.
"""

from bgru_caru.export.onnx.graph import INTEGER, Graph, Value


class Padding:
    """Takes `[batch]` lengths. If they are `whole`, none is 0 or shorter than the others.

    Attributes:
        lengths, last: `[batch, 1]`. An empty sequence's last position is 0.
        positions: `[batch, time]`: which of its items stands at each place.
    """

    def __init__(self, lengths: Value, whole: bool = False) -> None:
        self.lengths, self._whole = lengths.reshape(-1, 1), whole
        self.last = (self.lengths - 1).op("Max", 0)
        self.time = self.last.op("ReduceMax", keepdims=0) + 1
        self.batch = lengths.size(0).op("Squeeze")
        self.positions = self.positions_up_to(self.time)

    @classmethod
    def from_inputs(cls, graph: Graph) -> tuple[Padding, Value]:
        """Of sequences that lie in one long list. Their starts in it are `[batch, 1]`."""
        starts, lengths = (graph.input(name, ["batch"], INTEGER) for name in ("starts", "lengths"))
        return cls(lengths), starts.reshape(-1, 1)

    def positions_up_to(self, time: Value) -> Value:
        return count(time).op("Min", self.last)

    def real(self, places: Value | None = None) -> Value:
        """1 where these places, or all, are within their sequence, and else 0."""
        return self.lengths.op("Greater", places or count(self.time)).cast()

    def masked(self, scores: Value) -> Value:
        """For a softmax."""
        return scores if self._whole else scores + (self.real() - 1.0) * 1e30

    def zero_if_empty(self, features: Value) -> Value:
        return features if self._whole else features * self.lengths.op("Greater", 0).cast()

    def from_steps(self, states: Value, units: int, steps: Value) -> Value:
        """From `[time, batch, units]`, each sequence's states at its `[batch, any]` steps."""
        rows = steps * self.batch + count(self.batch).reshape(-1, 1)
        return states.reshape(-1, units).op("Gather", rows)


def count(end: Value) -> Value:
    return end.graph.op("Range", 0, end, 1)
