"""Fits the faces in a single image."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from os import PathLike

import numpy as np

from mvface.alignment.cascade import Fit
from mvface.detection.detector import Detection, get_pyramid_levels
from mvface.detection.rejection_cache import RejectionCache
from mvface.face import Face
from mvface.geometry.shape_model import get_face_width_px
from mvface.imaging.validation import validate_box, validate_image
from mvface.model_bundle import ModelBundle, load_models
from mvface.tracking.config import TrackerConfig
from mvface.tracking.face_estimator import FaceEstimator, FaceState
from mvface.tracking.initialization import verify_detections

_MAX_UNCONDITIONAL_PIXEL_COUNT = 600_000  # larger pyramid levels, which a 1080p image lacks, may be skipped


def fit(
    image: np.ndarray,
    box: Sequence[float] | None = None,
    *,
    smallest_share: float = 0.0,
    focal_px: float | None = None,
    models: str | PathLike[str] | None = None,
) -> list[Face]:
    """Detect and fit every face in an image.

    Args:
        image: A grayscale, BGR or BGRA uint8 array.
        box: A rough (x0, y0, x1, y1) box around one face's landmarks. With it, detection is skipped and exactly one
            face is returned; its `confidence` says whether the box contains a face.
        smallest_share: Trades completeness for speed above 2.4 megapixels: a face may then be omitted if its width is
            under 1/20 of the image's longer side, and under this fraction of the smallest face found.
        focal_px: The camera's focal length, or None to estimate it from the image size.
        models: A model directory, or None for the bundled models.

    Returns:
        The faces, largest first, with ids counting from 0.

    Raises:
        TypeError: `image` is not a uint8 array.
        ValueError: The shape of `image`, or `box`, `smallest_share` or `focal_px`, is invalid.
        ModelError: The model directory cannot be loaded.
    """
    image = validate_image(image)
    config = TrackerConfig(smallest_share=smallest_share, focal_px=focal_px, models=models)
    bundle = load_models(models)
    if box is None:
        fits = _detect_and_align(bundle, image, smallest_share)
        fits.sort(key=lambda face_fit: -get_face_width_px(face_fit.params))
    else:
        fits = [bundle.aligner.initialize_fit(image, validate_box(box, image))]
    states = [FaceState(face_id) for face_id in range(len(fits))]
    return FaceEstimator(bundle).estimate_faces(fits, states, image, config)


def _detect_and_align(bundle: ModelBundle, image: np.ndarray, smallest_share: float) -> list[Fit]:
    """Return the upright faces or, only if there are none, the sideways ones."""
    levels, fits = get_pyramid_levels(image), list[Fit]()
    pixel_count = image.shape[0] * image.shape[1]
    boundary = levels.start + sum(pixel_count > _MAX_UNCONDITIONAL_PIXEL_COUNT * 4**level for level in levels)

    def generate_proposals(detect: Callable[[np.ndarray, range], Iterable[Detection]]) -> Iterator[Detection]:
        yield from detect(image, range(boundary, levels.stop))
        min_face_px = smallest_share * min((get_face_width_px(face_fit.params) for face_fit in fits), default=0)
        yield from detect(image, range(get_pyramid_levels(image, min_face_px).start, boundary))

    for detect in (bundle.detector.detect_faces, bundle.detector.detect_sideways_faces):
        proposals = generate_proposals(detect)
        for face_fit in verify_detections(bundle.aligner, image, proposals, RejectionCache()):
            fits.append(face_fit)
        if fits:
            break
    return fits
