"""The papers' equations in plain NumPy, for one unpadded sequence at a time."""

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def softmax(x):
    return np.exp(x - x.max()) / np.exp(x - x.max()).sum()


def weights(layer):
    return [weight.numpy() for weight in layer.weights]


def gru(cell, sequence, timescale=1):
    kernel, bias, gate_kernel, U_h = weights(cell)[:4]
    (W_z, W_r, W_h), (b_z, b_r, b_h) = np.split(kernel, 3, axis=1), np.split(bias, 3)
    U_z, U_r = np.split(gate_kernel, 2, axis=1)
    h, states = np.zeros(cell.units), []
    for c in sequence:
        z = sigmoid(c @ W_z + h @ U_z + b_z)
        r = sigmoid(c @ W_r + h @ U_r + b_r)
        candidate = np.tanh(c @ W_h + (r * h) @ U_h + b_h)
        h = ((1 - z) * h + z * candidate) / timescale + (1 - 1 / timescale) * h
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


def caru(cell, sequence):
    kernel, bias, recurrent = weights(cell)
    (A, D), (a, d) = np.split(kernel, 2, axis=1), np.split(bias, 2)
    (B, C), (b, c) = np.split(recurrent[:-1], 2, axis=1), np.split(recurrent[-1], 2)
    states = []
    for v in sequence:
        x = v @ A + a
        if not states:
            states.append(np.tanh(x))
            continue
        h = states[-1]
        n = np.tanh(h @ B + b + x)
        z = sigmoid(h @ C + c + v @ D + d)
        gate = sigmoid(x) * z
        states.append((1 - gate) * h + gate * n)
    return np.reshape(states, (-1, cell.units))


def chebyshev(cells, choose=np.max):
    mean, variance, t = cells.mean(), cells.var(), np.logaddexp(0, choose(cells))
    return variance / (variance + (t - mean) ** 2) if variance else 0


def windows(length, size, stride, padding):
    """The cells of each window along one axis, placed as TensorFlow documents it."""
    if size is None:
        return [slice(0, length)]
    if padding == "valid":
        return [slice(i, i + size) for i in range(0, length - size + 1, stride)]
    starts = range(0, length, stride)
    before = max(starts[-1] + size - length, 0) // 2
    return [slice(max(i - before, 0), i - before + size) for i in starts]


def pool(image, mask, reduce, pool_size, strides, padding):
    """`image` is [rows, columns, channels]. A window with no real cell gives 0."""
    rows, columns = map(windows, image.shape[:2], pool_size, strides, [padding] * 2, strict=True)
    pooled = np.zeros((len(rows), len(columns), image.shape[2]))
    for i, j, channel in np.ndindex(pooled.shape):
        cells = image[rows[i], columns[j], channel][mask[rows[i], columns[j]]]
        pooled[i, j, channel] = reduce(cells.astype("float64")) if cells.size else 0
    return pooled
