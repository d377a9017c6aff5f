"""Keras on its MXNet backend, which builds Symbols and trains them through a BucketingModule."""

import collections.abc
import os
import sys

import numpy as np

from tests.clients.programs.staging import run_stage

os.environ["KERAS_BACKEND"] = "mxnet"
if "gluonjax" not in sys.modules:  # Keras needs this of an older Python, and the alias sees to it
    collections.Iterable = collections.abc.Iterable

import keras
from keras import layers


def images():
    labels = np.random.randint(4, size=1000)
    data = np.random.normal(size=(1000, 1, 20, 20)) + np.random.normal(size=(4, 1, 20, 20))[labels] / 3
    stack = [
        layers.Conv2D(16, 3, activation="tanh", input_shape=(1, 20, 20)),
        layers.BatchNormalization(axis=1),
        layers.AveragePooling2D(),
        layers.Conv2D(32, 3, activation="tanh"),
        layers.Flatten(),
    ]
    return stack, data.astype("float32"), labels


def sentences():
    data = np.random.randint(50, size=(1000, 12))
    stack = [layers.Embedding(50, 32, input_length=12), layers.LSTM(32, unroll=True)]
    return stack, data, data[:, -1] % 4


def run(shared, own):
    keras.backend.set_image_data_format("channels_first")
    seen = {}
    for task, optimizer in ((images, "sgd"), (sentences, "rmsprop")):
        stack, data, labels = task()
        model = keras.Sequential([*stack, layers.Dense(4, activation="softmax")])
        rng = np.random.RandomState(0)
        model.set_weights([rng.normal(0, 0.1, w.shape) if w.ndim > 1 else w for w in model.get_weights()])
        model.compile(optimizer, "categorical_crossentropy", metrics=["accuracy"])
        targets = keras.utils.to_categorical(labels)
        history = model.fit(
            data, targets, 32, epochs=4, validation_split=0.1, shuffle=False, verbose=0
        ).history
        reloaded = keras.models.model_from_json(model.to_json())
        reloaded.set_weights(model.get_weights())
        seen[f"output losses of {task.__name__}"] = np.array(history["loss"] + history["val_loss"], "float64")
        seen[f"output predictions of {task.__name__}"] = reloaded.predict(data[:100])
    return seen


if __name__ == "__main__":
    run_stage(run)
