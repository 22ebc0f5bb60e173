"""Reads the `eyes.onnx` of older model directories, which gives each eye's state but no iris or gaze."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.attributes.eye_network import EYE_CONTOURS, OUTPUT_ERROR, OUTPUT_GAP, HeadPose, decode_eye_outputs
from mvface.imaging.patches import DEFAULT_PATCH_LAYOUT, sample_patches
from mvface.utils.onnx_session import Session

_FACE_WIDTH_PX = 66  # at this face width, one patch just contains one eye


@dataclass(frozen=True)
class EyeClassifier:
    """Has the interface of `EyeNetwork`. The eyelid gap comes from the landmarks."""

    network: Session

    def measure_eyes(self, image: np.ndarray, fits: Sequence[Fit], head_poses: Sequence[HeadPose]) -> list[np.ndarray]:
        """Return the (eyes, columns) measurements of `fits` in `image`."""
        measurements = []
        height_px, width_px = image.shape[:2]
        for fit, (pose, _, mm_per_unit) in zip(fits, head_poses, strict=True):
            contours, patches = fit.model_points[EYE_CONTOURS], DEFAULT_PATCH_LAYOUT.allocate_patches(2)
            centers = contours[:, ::3].mean(axis=1)
            sample_patches(fit.roi, fit.params, centers, _FACE_WIDTH_PX, DEFAULT_PATCH_LAYOUT, patches)
            outputs = np.zeros((2, OUTPUT_ERROR + 1), np.float32)
            outputs[:, :OUTPUT_GAP] = np.log(self.network.run(("chances",), {"windows": patches})[0][0] + 1e-9)
            outputs[:, OUTPUT_GAP] = mm_per_unit * (contours[:, 4:, 1] - contours[:, 1:3, 1]).mean(axis=1)
            outputs[:, OUTPUT_ERROR] = np.inf  # gives the gaze no weight
            measurements.append(
                decode_eye_outputs(outputs, fit.params, fit.model_points, width_px, height_px, *pose, mm_per_unit)
            )
        return measurements
