"""The two models of Zhang et al. (2019), from packed token ids to logits."""

from bgru_caru.layers import AttentionPooling2D, AttentionSum, BidirectionalTextUnitGRU
from bgru_caru.layers.base import Tensor, ceil_divide
from bgru_caru.layers.pieces import AveragePieces, CutPieces, FlattenWindows
from bgru_caru.models.parts import Parts


def bgru_att_pool(ids: Tensor, lengths: Tensor, parts: Parts) -> Tensor:
    settings = parts.settings
    lengths, counts = CutPieces(settings.max_length, name="pieces")(lengths)
    attention = AttentionPooling2D(settings.pool_size, name="attention")
    pooled = attention(_encode(ids, lengths, parts), lengths=lengths)
    windows = ceil_divide(settings.max_length, settings.pool_size[0])
    logits = parts.output(FlattenWindows(windows, name="flatten")(pooled))
    return AveragePieces(name="average_pieces")([logits, lengths, counts])


def bgru_att(ids: Tensor, lengths: Tensor, parts: Parts) -> Tensor:
    attention = AttentionSum(name="attention")
    return parts.output(attention(_encode(ids, lengths, parts), lengths=lengths))


def _encode(ids: Tensor, lengths: Tensor, parts: Parts) -> list[Tensor]:
    words, indices = parts.embed(ids)
    bgru = BidirectionalTextUnitGRU(parts.settings.units, name="bgru")
    h, u = bgru(words, lengths=lengths, indices=indices)
    return [parts.dropout("bgru_dropout")(h), u]
