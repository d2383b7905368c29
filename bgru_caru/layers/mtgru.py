"""The multiple-timescale GRU of Kim, Moirangthem and Lee (2016), which CARU is compared with."""

from typing import Any

from bgru_caru.layers.base import Tensor, serializable
from bgru_caru.layers.cell import Products, States
from bgru_caru.layers.gru import TextUnitGRUCell


@serializable
class MTGRUCell(TextUnitGRUCell):
    """A GRU that moves slowly: h' = (1/τ) GRU(x, h) + (1 − 1/τ) h.

    Args:
        units: The size of `h`.
        timescale: τ, at least 1. At 1 this is the plain GRU.
    """

    def __init__(self, units: int, timescale: float = 1.0, **kwargs: Any) -> None:
        super().__init__(units, **{"use_text_unit": False, **kwargs})
        if not timescale >= 1:
            raise ValueError(f"`timescale` must be at least 1. Received: {timescale!r}")
        self.timescale = timescale

    def step(self, projected: Tensor, states: States, products: Products) -> States:
        (h,), (fast,) = states, super().step(projected, states, products)
        return (h + (fast - h) / self.timescale,)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "timescale": self.timescale}
