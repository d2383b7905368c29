"""The two models of Zhang et al. (2019), from packed token ids to logits."""

from bgru_caru.layers import AttentionPooling2D, AttentionSum, BidirectionalTextUnitGRU
from bgru_caru.layers.base import Tensor, ceil_divide
from bgru_caru.layers.pieces import AveragePieces, CutPieces, FlattenWindows
from bgru_caru.models.parts import Parts


def bgru_att_pool(ids: Tensor, lengths: Tensor, parts: Parts) -> Tensor:
    settings = parts.settings
    lengths, counts = CutPieces(settings.max_length, name="pieces")(lengths)
    attention = AttentionPooling2D(settings.pool_size, name="attention")
    h, u = _encode(ids, lengths, parts)
    # Dropout raises a maximum, so the logits shift without it, which only a softmax ignores.
    h = h if settings.multi_label else parts.dropout("bgru_dropout")(h)
    pooled = attention([h, u], lengths=lengths)
    windows = ceil_divide(settings.max_length, settings.pool_size[0])
    logits = parts.output(FlattenWindows(windows, name="flatten")(pooled))
    return AveragePieces(name="average_pieces")([logits, lengths, counts])


def bgru_att(ids: Tensor, lengths: Tensor, parts: Parts) -> Tensor:
    h, u = _encode(ids, lengths, parts)
    h = parts.dropout("bgru_dropout")(h)
    return parts.output(AttentionSum(name="attention")([h, u], lengths=lengths))


def _encode(ids: Tensor, lengths: Tensor, parts: Parts) -> list[Tensor]:
    words, indices = parts.embed(ids)
    bgru = BidirectionalTextUnitGRU(parts.settings.units, name="bgru")
    return bgru(words, lengths=lengths, indices=indices)
