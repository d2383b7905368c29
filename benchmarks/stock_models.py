"""Our networks as one would write them in stock Keras, on padded ids."""

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from bgru_caru.config import SENTENCE_END, Settings
from bgru_caru.layers import CARUCell, ChebyshevPooling2D
from bgru_caru.layers.sentences import SplitSentences
from bgru_caru.predictor import Predictor


def stock_model(ours: Predictor) -> keras.Model:
    build = _caru_cheb if ours.settings.reads_sentences else _bgru_att_pool
    return build(ours.settings, len(ours.vocabulary), len(ours.labels))


def padded_batch(ids: tf.RaggedTensor, settings: Settings) -> np.ndarray:
    """Texts are padded to the length that the output layer has; documents only within the batch."""
    if not settings.reads_sentences:
        return ids.to_tensor(shape=[None, settings.max_length]).numpy()
    split = SplitSentences(SENTENCE_END, settings.max_length)
    words, lengths, counts = split([ids.flat_values, tf.cast(ids.row_lengths(), tf.int32)])
    return tf.RaggedTensor.from_nested_row_lengths(words, [counts, lengths]).to_tensor().numpy()


def _caru_cheb(settings: Settings, words: int, classes: int) -> keras.Model:
    """Keras has no CARU and no Chebyshev pooling, so those two are ours."""
    ids = keras.Input((None, None), dtype="int32")
    sentences = layers.Lambda(lambda x: ops.reshape(x, (-1, ops.shape(x)[2])), (None,))(ids)
    x = layers.Embedding(words, settings.embedding_size, mask_zero=True)(sentences)
    x = layers.Dropout(settings.dropout)(x)
    cells = [CARUCell(settings.units) for _ in range(settings.layers)]
    x = layers.RNN(cells if len(cells) > 1 else cells[0])(x)
    x = layers.Lambda(
        lambda both: ops.reshape(both[0], (-1, ops.shape(both[1])[1], settings.units)),
        (None, settings.units),
    )([x, ids])
    x = layers.Conv1D(settings.units, 3, padding="same", activation="relu")(x)
    image = ops.expand_dims(layers.Conv1D(settings.features, 1)(x), -1)
    pooling = ChebyshevPooling2D(settings.pool_size, (None, 1), "same")
    pooled = pooling(image, mask=ops.any(ops.not_equal(ids, 0), axis=2))
    return _finish(ids, layers.Flatten()(pooled), settings, classes)


def _bgru_att_pool(settings: Settings, words: int, classes: int) -> keras.Model:
    ids = keras.Input((settings.max_length,), dtype="int32")
    x = layers.Embedding(words, settings.embedding_size, mask_zero=True)(ids)
    x = layers.Dropout(settings.dropout)(x)
    gru = layers.GRU(settings.units, return_sequences=True, reset_after=False)
    h = layers.Bidirectional(gru, merge_mode="sum")(x)
    u = layers.Dense(settings.units, activation="tanh")(h)
    scores = layers.Dense(1, use_bias=False)(u)
    alpha = ops.softmax(ops.where(ops.not_equal(ids, 0)[..., None], scores, -1e9), axis=1)
    v = ops.expand_dims(alpha * layers.Dropout(settings.dropout)(h), -1)
    pooled = layers.MaxPooling2D(settings.pool_size, padding="same")(v)
    return _finish(ids, layers.Flatten()(pooled), settings, classes)


def _finish(
    ids: keras.KerasTensor, features: keras.KerasTensor, settings: Settings, classes: int
) -> keras.Model:
    output = layers.Dense(classes, "softmax", kernel_regularizer=keras.regularizers.L2(settings.l2))
    model = keras.Model(ids, output(layers.Dropout(settings.dropout)(features)))
    optimizer = keras.optimizers.Adadelta(1.0, epsilon=1e-6, global_clipnorm=settings.clip_norm)
    model.compile(optimizer, "sparse_categorical_crossentropy", metrics=["accuracy"])
    return model
