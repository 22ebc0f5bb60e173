"""Loads a model directory: ONNX networks, flat arrays, and a manifest that describes them and holds their checksums.

The string keys in this module are the stored format. `training/export/bundle_writer.py` writes the same keys.
"""

import functools
import hashlib
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib.resources import files
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mvface.alignment.aligner import Aligner, CascadeClmAligner
from mvface.alignment.baselines import BASELINE_SEARCH_OPTIONS, BaselineAligner
from mvface.alignment.cascade import Stage
from mvface.alignment.clm.hough_forest import Forests
from mvface.alignment.clm.search import ConstrainedLocalModel, SearchOptions
from mvface.attributes.action_units import ActionUnitModel
from mvface.attributes.eye_classifier import EyeClassifier
from mvface.attributes.eye_network import EyeNetwork
from mvface.attributes.head_pose import PoseModel
from mvface.attributes.landmarks_3d import Landmark3dModel
from mvface.detection.detector import Detector
from mvface.errors import ModelError
from mvface.geometry.pose_regions import RegionMap
from mvface.geometry.shape_model import ShapeModel
from mvface.imaging.patches import PatchLayout
from mvface.utils.onnx_session import Session, open_session

FORMAT_VERSION = 3
MANIFEST_FILE = "manifest.json"
SHAPE_FILE = "shape.npz"
DETECTOR_FILE = "detector.onnx"
EYES_FILE = "eyes.onnx"
GAZE_FILE = "gaze.onnx"
LANDMARKS_3D_FILE = "landmarks_3d.npz"
ACTION_UNITS_FILE = "action_units.npz"
SIGNATURE_BASIS_FILE = "signature_basis.npz"

# The arrays of each file, in the order of its model's fields.
LANDMARKS_3D_KEYS = "mean", "modes", "weights"
SIGNATURE_BASIS_KEYS = "mean", "components"
ACTION_UNITS_KEYS = "cell_weights", "hidden_weights", "hidden_biases", "output_weights", "output_biases"

# Key in a "forests" entry of the manifest -> field of `Forests`.
FOREST_MANIFEST_KEYS = {
    "width_px": "width_px",
    "reach_px": "search_radius_px",
    "mode_count": "mode_count",
    "mahalanobis_limit": "mahalanobis_limit",
    "division": "division",
    "is_published": "is_baseline",
}


class SignatureBasis(NamedTuple):
    """The mean face's gradient histograms, and their principal components: pose, lighting and blur."""

    mean: np.ndarray
    components: np.ndarray


@dataclass(frozen=True)
class ModelBundle:
    """The contents of a model directory. It is immutable, so trackers and threads may share one.

    Attributes:
        model_hash: SHA-256 of the manifest's content, which includes every file's checksum.
        shape: The shape model.
        regions: Maps a shape to its pose region.
        pose: Maps a shape to head rotation and position.
        annotation_bias: (68, 2) model-frame offset from a fit to where the training labels would lie.
        detector: The face detector.
        stages: The cascade, from coarse to fine.
        clm: The MV-CLM.
        aligner: Runs `stages` and `clm`: the production aligner, or a paper's baseline.
        signature_basis: The variation that re-identification ignores.
        eyes: Optional. An optional component is None if the manifest does not list its file, and so are the
            `Face` fields that depend on it.
        landmarks_3d: Optional.
        action_units: Optional.
    """

    model_hash: str
    shape: ShapeModel
    regions: RegionMap
    pose: PoseModel
    annotation_bias: np.ndarray
    detector: Detector
    stages: tuple[Stage, ...]
    clm: ConstrainedLocalModel
    aligner: Aligner
    signature_basis: SignatureBasis
    eyes: EyeNetwork | EyeClassifier | None
    landmarks_3d: Landmark3dModel | None
    action_units: ActionUnitModel | None


def compute_checksum(path: Path) -> str:
    """Return the SHA-256 hex digest of the file at `path`."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load_models(directory: str | PathLike[str] | None = None) -> ModelBundle:
    """Load a model directory, or return it from a cache.

    Args:
        directory: A directory that `mvface train` wrote, or None for the bundled models.

    Raises:
        ModelError: A file is missing or corrupt, or the format is newer than `FORMAT_VERSION`.
    """
    if directory is None:
        return _load_bundled_models()
    directory = Path(directory).absolute()
    with _translate_errors(directory):
        return _load_bundle(directory, (directory / MANIFEST_FILE).read_bytes())


def get_bundled_directory() -> Path:
    """Return the model directory that is installed with the package."""
    return Path(str(files("mvface.models")))


@functools.cache
def _load_bundled_models() -> ModelBundle:
    return load_models(get_bundled_directory())


@functools.lru_cache(maxsize=4)
def _load_bundle(directory: Path, manifest_json: bytes) -> ModelBundle:
    """The manifest is part of the cache key, so a retrained directory is loaded again."""
    manifest = json.loads(manifest_json)
    if manifest["format_version"] > FORMAT_VERSION:
        raise ModelError(
            f"the models in {directory} have format version {manifest['format_version']}, "
            f"but this mvface supports versions up to {FORMAT_VERSION}; upgrade mvface"
        )
    reader = _DirectoryReader(directory, manifest)
    arrays = reader.read_arrays(SHAPE_FILE)
    shape = ShapeModel(arrays["mean"], arrays["modes"], arrays["deviations"])
    if "gap_pairs" in arrays:  # since format 2
        shape = replace(shape, gap_pairs=arrays["gap_pairs"])
    regions = RegionMap(arrays["region_axes"])
    stages = reader.read_stages()
    level_loaders = tuple(functools.partial(reader.read_forests, entry) for entry in manifest["forests"])

    aligner: Aligner
    if manifest.get("is_published_method"):
        # A baseline directory holds only the paper's method. The other components come from the bundled models.
        bundled = load_models()
        clm = ConstrainedLocalModel(shape, regions, level_loaders, BASELINE_SEARCH_OPTIONS)
        aligner = BaselineAligner(shape, stages, clm, bundled.shape, bundled.stages[-1])
        detector, eyes = bundled.detector, bundled.eyes
    else:
        clm = ConstrainedLocalModel(shape, regions, level_loaders, SearchOptions())
        aligner = CascadeClmAligner(shape, stages, clm)
        detector = Detector(reader.read_network(DETECTOR_FILE))
        eyes = reader.read_eyes()

    return ModelBundle(
        model_hash=hashlib.sha256(json.dumps(manifest, sort_keys=True).encode()).hexdigest(),
        shape=shape,
        regions=regions,
        pose=PoseModel(shape, arrays["pose_weights"]),
        annotation_bias=arrays["lean"],
        detector=detector,
        stages=stages,
        clm=clm,
        aligner=aligner,
        signature_basis=reader.read_signature_basis(),
        eyes=eyes,
        landmarks_3d=reader.read_optional_model(Landmark3dModel, LANDMARKS_3D_FILE, LANDMARKS_3D_KEYS),
        action_units=reader.read_optional_model(ActionUnitModel, ACTION_UNITS_FILE, ACTION_UNITS_KEYS),
    )


@dataclass(frozen=True)
class _DirectoryReader:
    """Reads the files that a manifest lists, and verifies their checksums."""

    directory: Path
    manifest: dict[str, Any]

    def has_file(self, name: str) -> bool:
        return name in self.manifest["sha256"]

    def read_network(self, name: str) -> Session:
        return open_session(self._verify_file(name))

    def read_arrays(self, name: str) -> dict[str, np.ndarray]:
        with np.load(self._verify_file(name)) as archive:
            return dict(archive)

    def read_optional_model[Model](self, create: Callable[..., Model], name: str, keys: Sequence[str]) -> Model | None:
        if not self.has_file(name):
            return None
        arrays = self.read_arrays(name)
        return create(*(arrays[key] for key in keys))

    def read_signature_basis(self) -> SignatureBasis:
        """A baseline, or a directory from before version 0.3.0, has none and uses the bundled one."""
        reader = self
        if not self.has_file(SIGNATURE_BASIS_FILE):
            directory = get_bundled_directory()
            reader = _DirectoryReader(directory, json.loads((directory / MANIFEST_FILE).read_bytes()))
        arrays = reader.read_arrays(SIGNATURE_BASIS_FILE)
        return SignatureBasis(*(arrays[key].astype(np.float32) for key in SIGNATURE_BASIS_KEYS))

    def read_eyes(self) -> EyeNetwork | EyeClassifier | None:
        if self.has_file(GAZE_FILE):
            return EyeNetwork(self.read_network(GAZE_FILE))
        return EyeClassifier(self.read_network(EYES_FILE)) if self.has_file(EYES_FILE) else None

    def read_stages(self) -> tuple[Stage, ...]:
        return tuple(
            Stage(
                self.read_network(entry["file"]), entry["width_px"], entry["step_size"], PatchLayout(*entry["layout"])
            )
            for entry in self.manifest["stages"]
        )

    def read_forests(self, entry: dict[str, Any]) -> Forests:
        with _translate_errors(self.directory):  # this runs on first use, outside `load_models`
            arrays = self.read_arrays(entry["file"])
            fields = {field: entry[key] for key, field in FOREST_MANIFEST_KEYS.items()}
            return Forests(nodes=arrays["nodes"], leaves=arrays["leaves"], depths=arrays["depths"], **fields)

    def _verify_file(self, name: str) -> Path:
        path = self.directory / name
        if compute_checksum(path) != self.manifest["sha256"][name]:
            raise ModelError(f"{path} is corrupt: its SHA-256 checksum does not match the manifest")
        return path


@contextmanager
def _translate_errors(directory: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ModelError(f"cannot read the model file {error.filename}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise ModelError(f"{directory / MANIFEST_FILE} is corrupt: {error}") from error
