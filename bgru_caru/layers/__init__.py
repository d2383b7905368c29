"""The papers' layers, for use in any Keras model."""

from bgru_caru.layers.attention import AttentionPooling2D, AttentionSum
from bgru_caru.layers.bidirectional import BidirectionalTextUnitGRU
from bgru_caru.layers.caru import CARUCell
from bgru_caru.layers.cell import RecurrentCell
from bgru_caru.layers.chebyshev import ChebyshevPooling2D
from bgru_caru.layers.gru import TextUnitGRUCell
from bgru_caru.layers.lstm import LSTMCell
from bgru_caru.layers.mtgru import MTGRUCell
from bgru_caru.layers.pooling import MaskedAveragePooling2D, MaskedMaxPooling2D
from bgru_caru.layers.recurrence import Recurrence

__all__ = [
    "AttentionPooling2D",
    "AttentionSum",
    "BidirectionalTextUnitGRU",
    "CARUCell",
    "ChebyshevPooling2D",
    "LSTMCell",
    "MTGRUCell",
    "MaskedAveragePooling2D",
    "MaskedMaxPooling2D",
    "Recurrence",
    "RecurrentCell",
    "TextUnitGRUCell",
]
