"""Photometric augmentation of grayscale images, and the random sampling helpers that augmentations share."""

import cv2
import numpy as np

_NOISE = np.random.default_rng(0).standard_normal((640, 640), np.float32)  # cropped, since generating noise is slow
_GRAY_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)


def sample_log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Return a value between `low` and `high` whose logarithm is uniformly distributed."""
    return low * (high / low) ** rng.random()


def flip_randomly(image: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a view of `image` that is horizontally flipped with probability 0.5."""
    return image[:, :: rng.choice([-1, 1])]


def degrade_image(gray: np.ndarray, face_size_px: float, rng: np.random.Generator) -> np.ndarray:
    """Return `gray` with random gamma, shading, blur (scaled to `face_size_px`), gain, noise and JPEG artifacts."""
    height, width = gray.shape
    image = cv2.LUT(gray, 255 * _GRAY_LEVELS ** sample_log_uniform(rng, 0.6, 1.7))
    if rng.random() < 0.5:  # side lighting and soft shadows
        grid_size = rng.integers(2, 8)
        illumination = np.exp(rng.standard_normal((grid_size, grid_size), np.float32) * rng.uniform(0.1, 0.6))
        image = cv2.multiply(image, cv2.resize(illumination / illumination.mean(), (width, height)))
    image = _blur_image(image, face_size_px, rng)

    gain = sample_log_uniform(rng, 0.15, 0.6) if rng.random() < 0.15 else sample_log_uniform(rng, 0.6, 1.3)
    top, left = rng.integers(len(_NOISE) - max(height, width), size=2)
    noise = _NOISE[top : top + height, left : left + width]
    noise_std = 7 * rng.random() ** 2 * min(1, 0.3 + gain)
    image = cv2.addWeighted(image, gain, noise, noise_std, rng.uniform(0, 25), dtype=cv2.CV_8U)
    if rng.random() < 0.15:
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))])[1]
        image = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE))
    return image


def _blur_image(image: np.ndarray, face_size_px: float, rng: np.random.Generator) -> np.ndarray:
    selector = rng.random()
    if selector < 0.15:  # defocus
        return cv2.GaussianBlur(image, (0, 0), face_size_px * rng.uniform(0.005, 0.02))
    if selector < 0.27:  # motion blur
        length_px = 2 * int(face_size_px * rng.uniform(0.015, 0.05)) + 1
        kernel = np.zeros((length_px, length_px), np.float32)
        start_row = int(rng.integers(length_px))
        cv2.line(kernel, (0, start_row), (length_px - 1, length_px - 1 - start_row), 1)
        return cv2.filter2D(image, -1, (kernel if rng.random() < 0.7 else kernel.T) / kernel.sum())
    return image
