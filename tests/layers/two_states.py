"""An LSTM written as a user would write a new cell."""

import keras
from keras import ops

from bgru_caru.layers import RecurrentCell


@keras.saving.register_keras_serializable(package="tests")
class TwoStateCell(RecurrentCell):
    def __init__(self, units, **kwargs):
        super().__init__(units, **kwargs)
        self.state_size = [units, units]

    def build(self, input_shape):
        self.kernel = self.add_weight((input_shape[-1], 4 * self.units))
        self.recurrent_kernel = self.add_weight((self.units, 4 * self.units))
        self.bias = self.add_weight((4 * self.units,))

    @property
    def recurrent_kernels(self):
        return [self.recurrent_kernel]

    def project(self, inputs):
        return ops.matmul(inputs, self.kernel) + self.bias

    def step(self, projected, states, products):
        h, c = states
        i, f, g, o = ops.split(projected + products[0](h), 4, axis=-1)
        c = ops.sigmoid(f) * c + ops.sigmoid(i) * ops.tanh(g)
        return ops.sigmoid(o) * ops.tanh(c), c
