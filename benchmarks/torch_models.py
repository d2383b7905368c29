"""Our networks as a skilled user would write them in PyTorch.

They take the embedded tokens, so that the table can have its own, sparse, update.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from benchmarks.workload import Workload, pad


class BGRU(nn.Module):
    """`nn.GRU` resets after its product, which costs the same. It reads the little padding too."""

    def __init__(self, work: Workload) -> None:
        super().__init__()
        settings, units = work.settings, work.settings.units
        self.pools = settings.model == "bgru_att_pool"
        self.windows = -(-max(map(len, work.ids)) // 3)
        self.embedding = nn.Embedding(len(work.words), settings.embedding_size, sparse=True)
        self.gru = nn.GRU(settings.embedding_size, units, bidirectional=True)
        self.text_unit, self.context = nn.Linear(units, units), nn.Linear(units, 1, bias=False)
        features = self.windows * (units // 3) if self.pools else units
        self.output, self.dropout = nn.Linear(features, len(work.labels)), nn.Dropout(0.5)

    @staticmethod
    def inputs(work: Workload, rows: np.ndarray) -> tuple[Tensor, ...]:
        return (torch.from_numpy(work.padded(rows).T.copy()),)

    def forward(self, ids: Tensor) -> Tensor:
        forward, backward = self.gru(self.dropout(self.embedding(ids)))[0].chunk(2, dim=2)
        h = forward + backward
        scores = self.context(torch.tanh(self.text_unit(h)))
        alpha = torch.softmax(scores.masked_fill(ids[..., None] == 0, -1e9), dim=0)
        if not self.pools:
            return self.output(self.dropout((alpha * self.dropout(h)).sum(0)))
        v = (alpha * h).transpose(0, 1)
        pooled = functional.max_pool2d(v[:, None], 3, ceil_mode=True).flatten(1)
        pooled = self.dropout(self.dropout(pooled))
        return functional.linear(pooled, self.output.weight[:, : pooled.shape[1]], self.output.bias)


class DocumentModel(nn.Module):
    """Sentences are packed, longest first, and the pooling uses segment sums. Nothing is padded."""

    def __init__(self, work: Workload) -> None:
        super().__init__()
        settings, units = work.settings, work.settings.units
        self.chebyshev = settings.pooling == "chebyshev"
        self.embedding = nn.Embedding(len(work.words), settings.embedding_size, sparse=True)
        self.project = nn.Linear(settings.embedding_size, 2 * units)
        self.recurrent = nn.Linear(units, 2 * units)
        self.first, self.second = nn.Linear(3 * units, units), nn.Linear(units, settings.features)
        self.output = nn.Linear(settings.features, len(work.labels))
        self.dropout = nn.Dropout(settings.dropout)

    @staticmethod
    def inputs(work: Workload, rows: np.ndarray) -> tuple[Tensor, ...]:
        documents = [work.sentences(work.ids[row]) for row in rows]
        sentences = [sentence for document in documents for sentence in document]
        packed = nn.utils.rnn.pack_padded_sequence(
            torch.from_numpy(pad(sentences)),
            list(map(len, sentences)),
            batch_first=True,
            enforce_sorted=False,
        )
        assert packed.unsorted_indices is not None
        counts = torch.tensor(list(map(len, documents)))
        return packed.data, packed.batch_sizes, packed.unsorted_indices, counts

    def forward(self, ids: Tensor, sizes: Tensor, order: Tensor, counts: Tensor) -> Tensor:
        first, *steps = self.project(self.dropout(self.embedding(ids))).split(sizes.tolist())
        h, ended = torch.tanh(first.chunk(2, dim=1)[0]), []
        for step in steps:
            h, done = h.split([len(step), len(h) - len(step)])
            ended.append(done)
            (x, d), (b, c) = step.chunk(2, dim=1), self.recurrent(h).chunk(2, dim=1)
            h = torch.lerp(h, torch.tanh(b + x), torch.sigmoid(x) * torch.sigmoid(c + d))
        x = torch.cat([h, *reversed(ended)])[order]
        owners = torch.repeat_interleave(counts)
        near = [x.roll(i, 0) * (owners.roll(i) == owners)[:, None] for i in (1, -1)]
        x = self.second(torch.relu(self.first(torch.cat([near[0], x, near[1]], dim=1))))
        return self.output(self.dropout(self._pool(x, counts)))

    def _pool(self, x: Tensor, counts: Tensor) -> Tensor:
        documents = x.split(counts.tolist())
        top = functional.pad(torch.stack([each.amax(0) for each in documents]), (1, 2), value=-1e9)
        top = functional.max_pool1d(top, 4, 1)
        if not self.chebyshev:
            return top
        shares = torch.block_diag(*(torch.full((1, n), 1 / n) for n in counts.tolist()))
        mean, square = (
            functional.avg_pool1d(functional.pad(shares @ each, (1, 2)), 4, 1)
            for each in (x, x * x)
        )
        variance = (square - mean**2).clamp(min=0)
        return variance / (variance + (functional.softplus(top) - mean) ** 2 + 1e-12)
