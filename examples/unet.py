"""A U-Net learns to mark the pixels of a disc and of a square in noisy pictures."""

import argparse

import numpy as np

import ceras as keras
from ceras import layers

SIZE = 32
BATCH_SIZE = 16


def draw(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Pictures and their labels. The shapes are equally bright: only their outlines differ."""
    rows, columns = np.mgrid[:SIZE, :SIZE]
    labels = np.zeros((count, SIZE, SIZE), "int32")
    for picture in labels:
        (top, bottom), (left, right) = np.random.permutation([8, 24]), np.random.randint(7, 25, 2)
        disc_radius, square_radius = np.random.uniform(4, 7, 2)
        picture[np.hypot(rows - top, columns - left) < disc_radius] = 1
        picture[np.maximum(abs(rows - bottom), abs(columns - right)) < square_radius] = 2
    pictures = (labels > 0) + np.random.normal(0, 0.2, labels.shape)
    return pictures[..., None], labels


def convolve(x: keras.KerasTensor, filters: int) -> keras.KerasTensor:
    return layers.Conv2D(filters, 3, padding="same", activation="relu")(x)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--epochs", type=int, default=3)
options = parser.parse_args()
keras.utils.set_random_seed(0)
(x_train, y_train), (x_test, y_test) = draw(100 * BATCH_SIZE), draw(10 * BATCH_SIZE)

x = inputs = keras.Input((SIZE, SIZE, 1))
skips = []
for filters in (16, 16):
    skips.append(convolve(x, filters))
    x = layers.MaxPooling2D()(skips[-1])
x = convolve(convolve(x, 32), 32)
for skip in reversed(skips):
    x = layers.Conv2DTranspose(16, 2, strides=2)(x)
    x = convolve(layers.concatenate([x, skip]), 16)
model = keras.Model(inputs, layers.Conv2D(3, 1, activation="softmax")(x))
model.compile(keras.optimizers.Adam(0.003, beta_2=0.99), "sparse_categorical_crossentropy")
model.fit(x_train, y_train, batch_size=BATCH_SIZE, epochs=options.epochs)

overlap = keras.metrics.IoU(num_classes=3, target_class_ids=[1, 2])
overlap.update_state(y_test, model.predict(x_test, batch_size=BATCH_SIZE).argmax(-1))
print(f"Test intersection over union of the two shapes: {overlap.result():.3f}")
