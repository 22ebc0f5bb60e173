"""The hyperparameters of `mvface train`.

An epoch is one set of freshly augmented samples, followed by a checkpoint.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

from mvface.geometry.pose_regions import Division

_MIN_FACES_PER_REGION = 20
_MIN_EPOCH_SIZE_SCALE = 0.005
_MIN_BATCH_SIZE_SCALE = 0.125


@dataclass(frozen=True)
class StageRecipe:
    """One cascade stage: `width_px` is the face width in its input, and `epoch_count` its initial training."""

    width_px: int
    epoch_count: int


@dataclass(frozen=True)
class CascadeRecipe:
    """The initial cascade. Each of `faces_per_epoch` faces is perturbed into `samples_per_face` virtual samples."""

    stages: tuple[StageRecipe, ...] = (
        StageRecipe(width_px=28, epoch_count=10),
        StageRecipe(width_px=40, epoch_count=12),
        StageRecipe(width_px=60, epoch_count=16),
        StageRecipe(width_px=96, epoch_count=14),
    )
    faces_per_epoch: int = 12000
    samples_per_face: int = 16
    batch_size: int = 512
    learning_rate: float = 1.5e-2


@dataclass(frozen=True)
class TeacherRecipe:
    """The teacher. `backbone` names a vision transformer in timm, whose patch size divides `crop_size_px`."""

    backbone: str = "vit_small_patch14_dinov2.lvd142m"
    pretrained: bool = True
    crop_size_px: int = 196
    epoch_count: int = 16
    faces_per_epoch: int = 43008
    batch_size: int = 128
    learning_rate: float = 2e-3


_SMOKE_TEST_TEACHER = TeacherRecipe("test_vit", pretrained=False, crop_size_px=64)  # tiny, and downloads nothing


class InitializationWeights(NamedTuple):
    """The probability of each initial estimate for a virtual sample. They sum to 1.

    Attributes:
        previous_stages: The output of the preceding stages.
        last_output: This stage's latest output for the same face.
        regularized_output: That output after `ShapeModel.regularize_params`.
        ground_truth: The labels.
    """

    previous_stages: float
    last_output: float
    regularized_output: float
    ground_truth: float


@dataclass(frozen=True)
class SamplingConfig:
    """The distribution of training samples.

    Attributes:
        pseudo_label_weight: The sampling weight of a pseudo-labeled face, relative to a human-labeled one.
        unaugmented_fraction: The fraction of faces that receive only an affine transform.
        hard_negative_fraction: The fraction of negatives that are false positives of the detector.
        initialization_weights: The initial estimates of the virtual samples.
    """

    pseudo_label_weight: float = 0.5
    unaugmented_fraction: float = 0.0
    hard_negative_fraction: float = 0.0
    initialization_weights: InitializationWeights = InitializationWeights(0.4, 0.45, 0.0, 0.15)  # noqa: RUF009


# Initializing near the ground truth speeds up early training, but teaches a stage to keep its input unchanged.
_INFERENCE_LIKE_WEIGHTS = InitializationWeights(0.35, 0.1, 0.52, 0.03)


@dataclass(frozen=True)
class TrainingPhase:
    """One phase of training for the cascade's stages.

    Attributes:
        name: Also the phase's seed key, so changing it changes the trained weights.
        epoch_counts: One for each stage. A stage with 0 skips a fine-tuning phase.
        learning_rate: The peak learning rate.
        sampling: The distribution of samples.
        widens_network: Whether the shared layers are doubled in width first.
        removes_annotation_bias: Whether each dataset's annotation bias is subtracted from its labels.
    """

    name: str
    epoch_counts: tuple[int, ...]
    learning_rate: float
    sampling: SamplingConfig = SamplingConfig()
    widens_network: bool = False
    removes_annotation_bias: bool = False


@dataclass(frozen=True)
class DetectorRecipe:
    """The detector. Each epoch makes `passes_per_epoch` passes over its `crops_per_epoch` crops."""

    epoch_count: int = 40
    crops_per_epoch: int = 32000
    passes_per_epoch: int = 6
    batch_size: int = 256
    learning_rate: float = 8e-3


@dataclass(frozen=True)
class LevelRecipe:
    """One resolution level of the MV-CLM.

    Attributes:
        width_px: The face width at this level.
        search_radius_px: The largest displacement that a tree learns to regress.
        mode_count: The number of shape modes that the search optimizes.
        tree_count: The number of trees for each region and landmark.
    """

    width_px: int
    search_radius_px: int
    mode_count: int
    tree_count: int


@dataclass(frozen=True)
class ForestRecipe:
    """The MV-CLM's Hough forests.

    Attributes:
        levels: Coarse to fine.
        faces_per_region: The number of augmented faces in each pose region.
        samples_per_face: The number of random displacements for each face and landmark.
        max_depth: The maximum tree depth. A region with few faces gets shallower trees.
        division: The partition of poses into regions.
        is_baseline: Follow the paper: unaugmented faces, each in one region, entropy splits, unit votes and its search.
    """

    levels: tuple[LevelRecipe, ...] = (
        LevelRecipe(width_px=36, search_radius_px=8, mode_count=12, tree_count=2),
        LevelRecipe(width_px=80, search_radius_px=7, mode_count=36, tree_count=4),
    )
    faces_per_region: int = 10000
    samples_per_face: int = 8
    max_depth: int = 9
    division: Division = Division.DIAGONAL
    is_baseline: bool = False


_FINE_TUNING_PHASES = (
    TrainingPhase(
        "widening",
        epoch_counts=(0, 0, 0, 50),
        learning_rate=1e-2,
        sampling=SamplingConfig(
            pseudo_label_weight=0.25, unaugmented_fraction=0.2, initialization_weights=_INFERENCE_LIKE_WEIGHTS
        ),
        widens_network=True,
        removes_annotation_bias=True,
    ),
    TrainingPhase(
        "finishing",
        epoch_counts=(4, 5, 12, 60),
        learning_rate=4e-3,
        sampling=SamplingConfig(
            pseudo_label_weight=0.12,
            unaugmented_fraction=0.3,
            hard_negative_fraction=0.6,
            initialization_weights=_INFERENCE_LIKE_WEIGHTS,
        ),
        removes_annotation_bias=True,
    ),
)


@dataclass(frozen=True)
class Recipe:
    """Every component of a model directory. `mode_count` is the size of the shape model.

    The optional components have their own recipes, which `budget_scale` scales.
    """

    seed: int = 0
    budget_scale: float = 1.0
    mode_count: int = 80
    detector: DetectorRecipe = DetectorRecipe()
    cascade: CascadeRecipe = CascadeRecipe()
    forests: ForestRecipe = ForestRecipe()
    teacher: TeacherRecipe = TeacherRecipe()
    fine_tuning_phases: tuple[TrainingPhase, ...] = _FINE_TUNING_PHASES

    def scale_budget(self, budget_scale: float) -> Recipe:
        """Return a recipe for the same models, trained on about `budget_scale` times as many samples."""
        # A short run needs smaller epochs, since it cannot have fewer than one, and smaller batches for enough steps.
        epoch_size_scale = min(1.0, max(budget_scale * 12, _MIN_EPOCH_SIZE_SCALE))
        batch_size_scale = max(epoch_size_scale**0.5, _MIN_BATCH_SIZE_SCALE)

        def scale_batch_size(size: int) -> int:
            return round(size * batch_size_scale)

        def scale_epoch_count(count: int) -> int:
            return max(round(count * (budget_scale / epoch_size_scale)), 1) if count else 0

        def scale_epoch_size(size: int) -> int:
            return max(round(size * epoch_size_scale), 1)

        stages = [replace(stage, epoch_count=scale_epoch_count(stage.epoch_count)) for stage in self.cascade.stages]
        faces_per_region = max(round(self.forests.faces_per_region * budget_scale), _MIN_FACES_PER_REGION)
        return replace(
            self,
            budget_scale=self.budget_scale * budget_scale,
            cascade=replace(
                self.cascade,
                stages=tuple(stages),
                faces_per_epoch=scale_epoch_size(self.cascade.faces_per_epoch),
                batch_size=scale_batch_size(self.cascade.batch_size),
            ),
            fine_tuning_phases=tuple(
                replace(phase, epoch_counts=tuple(map(scale_epoch_count, phase.epoch_counts)))
                for phase in self.fine_tuning_phases
            ),
            teacher=replace(
                self.teacher if budget_scale else _SMOKE_TEST_TEACHER,
                epoch_count=scale_epoch_count(self.teacher.epoch_count),
                faces_per_epoch=scale_epoch_size(self.teacher.faces_per_epoch),
                batch_size=scale_batch_size(self.teacher.batch_size),
            ),
            detector=replace(
                self.detector,
                epoch_count=scale_epoch_count(self.detector.epoch_count),
                crops_per_epoch=scale_epoch_size(self.detector.crops_per_epoch),
                batch_size=scale_batch_size(self.detector.batch_size),
            ),
            forests=replace(self.forests, faces_per_region=faces_per_region),
        )


# For `--fine-tune`, which takes the stages from the base models, and keeps their shape model and forests.
# Small epochs and batches suit a CPU.
FINE_TUNING_RECIPE = Recipe(
    detector=DetectorRecipe(
        epoch_count=80, crops_per_epoch=4000, passes_per_epoch=2, batch_size=64, learning_rate=4e-3
    ),
    cascade=CascadeRecipe(faces_per_epoch=3000, samples_per_face=8, batch_size=250),
    fine_tuning_phases=(
        TrainingPhase(
            "fine-tuning",
            epoch_counts=(20, 16, 18, 46),
            learning_rate=2.5e-3,
            sampling=SamplingConfig(
                pseudo_label_weight=0.1,
                unaugmented_fraction=0.3,
                hard_negative_fraction=0.6,
                initialization_weights=_INFERENCE_LIKE_WEIGHTS,
            ),
            removes_annotation_bias=True,
        ),
    ),
)
