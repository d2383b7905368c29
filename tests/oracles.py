"""The papers' equations in plain NumPy, for one unpadded sequence at a time."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()


def weights(layer):
    return [weight.numpy() for weight in layer.weights]


def gru(cell, sequence):
    kernel, bias, gate_kernel, U_h = weights(cell)[:4]
    (W_z, W_r, W_h), (b_z, b_r, b_h) = np.split(kernel, 3, axis=1), np.split(bias, 3)
    U_z, U_r = np.split(gate_kernel, 2, axis=1)
    h, states = np.zeros(cell.units), []
    for c in sequence:
        z = sigmoid(c @ W_z + h @ U_z + b_z)
        r = sigmoid(c @ W_r + h @ U_r + b_r)
        candidate = np.tanh(c @ W_h + (r * h) @ U_h + b_h)
        h = (1 - z) * h + z * candidate
        states.append(h)
    return np.reshape(states, (-1, cell.units))


def text_unit(layer, h):
    W_w, b_w = weights(layer.text_unit)
    return np.tanh(h @ W_w + b_w)


def bgru(layer, sequence):
    h = gru(layer.forward_layer.cell, sequence)
    h = h + gru(layer.backward_layer.cell, sequence[::-1])[::-1]
    return h, text_unit(layer, h)


def attention(layer, u):
    return softmax(u @ layer.context.numpy()[:, 0]) if len(u) else np.zeros(0)


def attention_pooling(layer, h, u, time):
    k1, k2 = layer.pool_size
    v = attention(layer, u)[:, None] * h
    return np.array(
        [
            [v[i : i + k1, j : j + k2].max() if i < len(v) else 0 for j in range(0, v.shape[1], k2)]
            for i in range(0, time, k1)
        ]
    )
