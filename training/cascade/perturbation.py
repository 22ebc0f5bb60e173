"""Virtual samples: perturbed estimates of each face, drawn from the cascade's residual distribution."""

from collections.abc import Iterator

import numpy as np

from mvface.geometry.landmarks import LOWER_INNER_LIP, UPPER_EYELIDS, UPPER_INNER_LIP
from mvface.geometry.shape_model import SIMILARITY_PARAM_COUNT, ShapeModel, compose_params
from mvface.imaging.patches import DEFAULT_PATCH_LAYOUT
from mvface.training.cascade.examples import Example, StageBatch, build_batch, sample_initial_params
from mvface.training.recipe import InitializationWeights

# Both follow the field order of `InitializationWeights`. Noise is relative to the residuals' standard deviation.
_LAST_OUTPUT, _REGULARIZED_OUTPUT = 1, 2
_NOISE_SCALE_RANGES = np.array([(0, 1), (0, 0.7), (0, 0.7), (0.6, 1.4)])

_BLINK_PROBABILITY = 0.16
_WINK_PROBABILITY = 0.12  # for each eye
# The standard deviation of the lip gap's change in face widths, and its probability: none, speech and a fast yawn.
_LIP_GAP_STDS, _LIP_GAP_PROBABILITIES = (0, 0.025, 0.1), (0.76, 0.18, 0.06)
_LAGGING_LIP_PROBABILITY = 0.2  # the lower lip starts inside the mouth, where teeth and tongue resemble it
_MAX_LIP_LAG_RATIO = 0.6  # of the gap
_SHAPE_CHANGE_PROBABILITY = 0.08


class VirtualSampler:
    """Generates one epoch's batches. After `record_updates`, later samples can start from the stage's predictions.

    Args:
        model: The shape model.
        examples: The epoch's faces, refined by the preceding stages.
        covariance: The covariance of the noise added to the params.
        width_px: The stage's face width.
        initialization_weights: None for the first stage, whose samples all start from the mean shape.
    """

    def __init__(
        self,
        model: ShapeModel,
        examples: list[Example],
        covariance: np.ndarray,
        width_px: int,
        initialization_weights: InitializationWeights | None,
    ) -> None:
        self._model = model
        self._examples = examples
        self._width_px = width_px
        self._initialization_weights = initialization_weights
        self._cholesky_factor = np.linalg.cholesky(covariance)
        self._eyelid_directions = model.modes[:, 1::2][:, UPPER_EYELIDS].reshape(-1, 2, 2).sum(axis=2).T  # one per eye
        (self._lip_gap_gradient,) = model.compute_gap_gradients([UPPER_INNER_LIP], [LOWER_INNER_LIP])
        self._mean_lip_gap = model.mean[LOWER_INNER_LIP, 1] - model.mean[UPPER_INNER_LIP, 1]
        # The regression of the mode weights on the lip gap, so that the outer lips and the jaw follow it.
        covariances = model.mode_std**2 * self._lip_gap_gradient
        self._mouth_direction = covariances / (covariances @ self._lip_gap_gradient)
        self._initial_params = np.array(
            [
                (example.estimate, example.estimate, model.regularize_params(example.estimate), example.ground_truth)
                for example in examples
            ]
        )
        self._batch_indices: np.ndarray
        self._batch_params: np.ndarray

    def generate_batches(
        self, samples_per_face: int, batch_size: int, rng: np.random.Generator
    ) -> Iterator[StageBatch]:
        """Yield full batches of `batch_size` from `samples_per_face` shuffled passes over the examples."""
        order = np.concatenate([rng.permutation(len(self._examples)) for _ in range(samples_per_face)])
        for start in range(0, len(order) - batch_size + 1, batch_size):
            self._batch_indices = order[start : start + batch_size]
            self._batch_params = np.array(self._sample_params(self._batch_indices, rng))
            examples = [self._examples[index] for index in self._batch_indices]
            yield build_batch(examples, self._batch_params, self._model, self._width_px, DEFAULT_PATCH_LAYOUT)

    def record_updates(self, updates: np.ndarray) -> None:
        """Store the stage's `updates` for the latest batch.

        Tracking feeds a stage's output back as its input, which drifts unless the stage is trained to correct it.
        """
        for index, params, update in zip(self._batch_indices, self._batch_params, updates, strict=True):
            output = compose_params(params, update)
            self._initial_params[index, _LAST_OUTPUT] = output
            self._initial_params[index, _REGULARIZED_OUTPUT] = self._model.regularize_params(output)

    def _sample_params(self, indices: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
        if self._initialization_weights is None:
            return [sample_initial_params(self._model, self._examples[index].sample.points, rng) for index in indices]
        count = len(indices)
        sources = rng.choice(len(self._initialization_weights), count, p=self._initialization_weights)
        noise = rng.standard_normal((count, len(self._cholesky_factor))) @ self._cholesky_factor.T
        noise *= rng.uniform(*_NOISE_SCALE_RANGES[sources].T)[:, None]
        similarity_noise, mode_noise = np.split(noise, [SIMILARITY_PARAM_COUNT], axis=1)  # views

        # Head motion displaces some samples by a pixel or two at this stage's scale, and a few by far more.
        motion_std = rng.choice([0, 2 / self._width_px, 0.2], count, p=[0.73, 0.25, 0.02])
        similarity_noise += motion_std[:, None] * rng.standard_normal(similarity_noise.shape)

        initial_params = self._initial_params[indices, sources]
        mode_noise += self._sample_shape_changes(initial_params[:, SIMILARITY_PARAM_COUNT:], rng)
        return list(map(compose_params, initial_params, noise.astype(np.float32), strict=True))

    def _sample_shape_changes(self, mode_weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Return a change between frames for each row of `mode_weights`: blinks, winks, mouth motion and rotation."""
        count = len(mode_weights)

        def sample_sparse_normal(column_count: int, probability: float) -> np.ndarray:
            return rng.standard_normal((count, column_count)) * (rng.random((count, column_count)) < probability)

        eyelid_changes = sample_sparse_normal(1, _BLINK_PROBABILITY) + sample_sparse_normal(2, _WINK_PROBABILITY)
        lip_gaps = self._mean_lip_gap + mode_weights @ self._lip_gap_gradient
        lip_gap_changes = rng.normal(0, rng.choice(_LIP_GAP_STDS, count, p=_LIP_GAP_PROBABILITIES))
        is_lagging = rng.random(count) < _LAGGING_LIP_PROBABILITY
        lip_gap_changes -= is_lagging * rng.uniform(0, _MAX_LIP_LAG_RATIO, count) * lip_gaps.clip(0)
        lip_gap_changes = np.maximum(lip_gap_changes, -lip_gaps.clip(0))  # closing stops where the lips meet
        other_changes = rng.normal(0, 0.4 * self._model.mode_std, mode_weights.shape)
        return (
            0.03 * eyelid_changes @ self._eyelid_directions
            + lip_gap_changes[:, None] * self._mouth_direction
            + sample_sparse_normal(1, _SHAPE_CHANGE_PROBABILITY) * other_changes
        )
