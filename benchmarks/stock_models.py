"""Our networks as one would write them in stock Keras, on padded ids."""

import keras
from keras import layers, ops

from bgru_caru.config import Settings


def stock_bgru_att_pool(settings: Settings, words: int, classes: int, length: int) -> keras.Model:
    ids = keras.Input((length,), dtype="int32")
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
