"""Trains and exports the regression from the cascade's 2D landmarks to AFLW2000's 3D landmarks."""

from dataclasses import dataclass, replace
from pathlib import Path

from mvface.geometry.landmarks import compute_bounding_box
from mvface.geometry.shape_model import to_image_frame
from mvface.model_bundle import LANDMARKS_3D_KEYS, ModelBundle
from mvface.training.augmentation.depth_regressor import fit_landmark_3d_model
from mvface.training.core.run_context import RunContext
from mvface.training.datasets import layout, readers
from mvface.training.export.array_file import write_array_file
from mvface.training.geometry.shape_pca import build_shape_model

_SEED_KEY = "3D landmarks"
_MIN_FACE_COUNT = 100


@dataclass(frozen=True)
class Landmark3dRecipe:
    """The 3D landmark regression.

    Attributes:
        max_face_count: A larger dataset is subsampled.
        mode_count: The size of the regression's own PCA basis.
        penalty: The L2 penalty per example.
        reweighting_count: The number of robust refits. The 3D labels come from a model, and some are far off.
    """

    max_face_count: int = 5000
    mode_count: int = 40
    penalty: float = 5e-5
    reweighting_count: int = 3

    def scale_budget(self, budget_scale: float) -> Landmark3dRecipe:
        """Return a recipe that uses at most about `budget_scale` times as many faces."""
        return replace(self, max_face_count=max(round(self.max_face_count * budget_scale), _MIN_FACE_COUNT))


def has_landmarks_3d_labels(data_directory: Path) -> bool:
    """Return whether `data_directory` contains the labels that `train_landmarks_3d` requires."""
    return (data_directory / layout.AFLW_TRAIN_DIRECTORY / layout.CROP_LABELS_FILE).is_file()


def train_landmarks_3d(
    run: RunContext, recipe: Landmark3dRecipe, data_directory: Path, models: ModelBundle, path: Path
) -> None:
    """Fit the regression and export it. The solution has a closed form and takes seconds, so there is no checkpoint.

    Args:
        run: The seed and the progress display.
        recipe: The hyperparameters.
        data_directory: Contains the AFLW2000 training split.
        models: Its fits are the regression's inputs, as at inference.
        path: The `.npz` file to write.
    """
    faces = readers.read_aflw(data_directory / layout.AFLW_TRAIN_DIRECTORY)
    face_indices = run.create_rng(_SEED_KEY).permutation(len(faces))[: recipe.max_face_count]
    fitted_faces = []
    for index in run.iterate_with_progress(_SEED_KEY, len(face_indices)):
        face = faces[face_indices[index]]
        fit = models.aligner.initialize_fit(face.load_gray_image(), compute_bounding_box(face.points))
        fitted_faces.append(replace(face, points=to_image_frame(fit.params, fit.model_points + models.annotation_bias)))
    shape_model = build_shape_model([face.points for face in fitted_faces], recipe.mode_count)
    model = fit_landmark_3d_model(shape_model, fitted_faces, recipe.penalty, recipe.reweighting_count)
    write_array_file(path, LANDMARKS_3D_KEYS, model)
