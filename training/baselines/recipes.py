"""The hyperparameters of the papers' methods. docs/baselines.md lists the choices that the papers leave open."""

from dataclasses import dataclass, replace
from enum import StrEnum

from mvface.geometry.pose_regions import Division
from mvface.training.recipe import ForestRecipe, LevelRecipe
from mvface.training.recipe_names import RecipeName


class RegressorType(StrEnum):
    """The regressor of a baseline stage: SMR's CNN, or SDM's linear map from HOG features."""

    CNN = "cnn"
    HOG = "hog"


@dataclass(frozen=True)
class BaselineCascadeRecipe:
    """SMR or SDM.

    Attributes:
        regressor: The regressor of every stage.
        variance_fraction: The variance that the shape model retains. At 1, each coordinate moves freely.
        uses_mahalanobis_loss: If false, the loss is L2.
        stage_count: The number of stages.
        width_px: The face width at every stage.
        training_step_size: The step size during training. The final one is cross-validated afterward.
        epoch_count: The number of epochs for each stage.
        batches_per_epoch: The number of batches in an epoch.
        batch_size: The number of virtual samples in a batch.
        learning_rate: Adam's initial learning rate.
    """

    regressor: RegressorType = RegressorType.CNN
    variance_fraction: float = 0.975
    uses_mahalanobis_loss: bool = True
    stage_count: int = 6
    width_px: int = 100
    training_step_size: float = 0.595
    epoch_count: int = 6
    batches_per_epoch: int = 500
    batch_size: int = 64
    learning_rate: float = 1e-4

    def scale_budget(self, budget_scale: float) -> BaselineCascadeRecipe:
        """Return the recipe with about `budget_scale` times as many batches."""
        batch_count = max(round(budget_scale * self.epoch_count * self.batches_per_epoch), 1)
        epoch_count = max(round(batch_count / self.batches_per_epoch), 1)
        return replace(self, epoch_count=epoch_count, batches_per_epoch=batch_count // epoch_count)


@dataclass(frozen=True)
class BaselineForestRecipe:
    """RFRV-CLM or an MV-CLM, as determined by the partition in `forests`."""

    forests: ForestRecipe

    def scale_budget(self, budget_scale: float) -> BaselineForestRecipe:
        """Return the recipe with about `budget_scale` times as many samples per face."""
        samples_per_face = max(round(budget_scale * self.forests.samples_per_face), 1)
        return BaselineForestRecipe(replace(self.forests, samples_per_face=samples_per_face))


type BaselineRecipe = BaselineCascadeRecipe | BaselineForestRecipe


def _create_forest_recipe(division: Division) -> BaselineForestRecipe:
    levels = (
        LevelRecipe(width_px=36, search_radius_px=8, mode_count=12, tree_count=4),
        LevelRecipe(width_px=80, search_radius_px=7, mode_count=36, tree_count=6),
    )
    return BaselineForestRecipe(ForestRecipe(levels, max_depth=12, division=division, is_baseline=True))


_SDM_PLUS = BaselineCascadeRecipe(RegressorType.HOG, uses_mahalanobis_loss=False, training_step_size=1.0, epoch_count=1)

BASELINE_RECIPES: dict[RecipeName, BaselineRecipe] = {
    RecipeName.SMR: BaselineCascadeRecipe(),
    RecipeName.SMR_L2: BaselineCascadeRecipe(uses_mahalanobis_loss=False),
    RecipeName.SDM: replace(_SDM_PLUS, variance_fraction=1.0),
    RecipeName.SDM_PLUS: _SDM_PLUS,
    RecipeName.SINGLE_VIEW: _create_forest_recipe(Division.SINGLE_VIEW),
    RecipeName.HORIZONTAL: _create_forest_recipe(Division.HORIZONTAL),
    RecipeName.VERTICAL: _create_forest_recipe(Division.VERTICAL),
    RecipeName.GRID: _create_forest_recipe(Division.GRID),
    RecipeName.MERGED_ROWS: _create_forest_recipe(Division.MERGED_ROWS),
    RecipeName.MERGED_COLUMNS: _create_forest_recipe(Division.MERGED_COLUMNS),
    RecipeName.DIAGONAL: _create_forest_recipe(Division.DIAGONAL),
}
