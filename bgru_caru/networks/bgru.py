"""The two models of Zhang et al. (2019) and two variants, from packed token ids to logits."""

import keras

from bgru_caru.layers import (
    AttentionPooling2D,
    AttentionSum,
    BidirectionalTextUnitGRU,
    MaskedMaxPooling2D,
)
from bgru_caru.layers.base import Tensor, ceil_divide
from bgru_caru.layers.packing import TokenVectors
from bgru_caru.layers.pieces import AveragePieces, CutPieces, FlattenWindows
from bgru_caru.networks.parts import Parts


def bgru_att_pool(ids: Tensor, lengths: Tensor, parts: Parts) -> Tensor:
    settings = parts.settings
    lengths, counts = CutPieces(settings.max_length, name="pieces")(lengths)
    attention = AttentionPooling2D(settings.pool_size, name="attention")
    pooled = attention(_encode(*parts.embed(ids), lengths, parts), lengths=lengths)
    # This drops h a whole window at a time. Dropping single values would raise the maxima, in
    # training only, and so shift the logits of every answer.
    pooled = parts.dropout("bgru_dropout")(pooled)
    windows = ceil_divide(settings.max_length, settings.pool_size[0])
    logits = parts.output(FlattenWindows(windows, name="flatten")(pooled))
    return AveragePieces(name="average_pieces")([logits, lengths, counts])


def bgru_att(ids: Tensor, lengths: Tensor, parts: Parts) -> Tensor:
    h, u = _encode(*parts.embed(ids), lengths, parts)
    h = parts.dropout("bgru_dropout")(h)
    return parts.output(AttentionSum(name="attention")([h, u], lengths=lengths))


def bgru_att_max(ids: Tensor, lengths: Tensor, parts: Parts) -> Tensor:
    """Ours: each feature's maximum over the text stands beside the attention's sum."""
    h, u = _encode(*parts.embed(ids), lengths, parts)
    return _with_maxima(AttentionSum(name="attention")([h, u], lengths=lengths), h, lengths, parts)


def bgru_att_bag(ids: Tensor, lengths: Tensor, parts: Parts) -> Tensor:
    """`bgru_att_max`, whose attention sums the word vectors too: a weighted bag of words.

    The states then needn't carry which words there were, and are free for how those combine.
    """
    words, indices = parts.embed(ids)
    h, u = _encode(words, indices, lengths, parts)
    vectors = TokenVectors(name="token_vectors")([words, indices])
    tokens = keras.layers.Concatenate(name="tokens")([vectors, h])
    attended = AttentionSum(name="attention")([tokens, u], lengths=lengths)
    return _with_maxima(attended, h, lengths, parts)


def _with_maxima(attended: Tensor, h: Tensor, lengths: Tensor, parts: Parts) -> Tensor:
    image = keras.layers.Reshape((1, parts.settings.units), name="image")(h)
    pooling = MaskedMaxPooling2D((None, None), data_format="channels_last", name="pooling")
    top = keras.layers.Flatten("channels_last", name="flatten")(pooling(image, lengths=lengths))
    return parts.output(keras.layers.Concatenate(name="both")([attended, top]))


def _encode(words: Tensor, indices: Tensor, lengths: Tensor, parts: Parts) -> list[Tensor]:
    bgru = BidirectionalTextUnitGRU(parts.settings.units, parts.settings.bgru_cell, name="bgru")
    return bgru(words, lengths=lengths, indices=indices)
