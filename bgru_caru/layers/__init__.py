"""The papers' layers, for use in any Keras model."""

from bgru_caru.layers.attention import AttentionPooling2D, AttentionSum
from bgru_caru.layers.bidirectional import BidirectionalTextUnitGRU
from bgru_caru.layers.cell import RecurrentCell
from bgru_caru.layers.gru import TextUnitGRUCell
from bgru_caru.layers.recurrence import Recurrence

__all__ = [
    "AttentionPooling2D",
    "AttentionSum",
    "BidirectionalTextUnitGRU",
    "Recurrence",
    "RecurrentCell",
    "TextUnitGRUCell",
]
