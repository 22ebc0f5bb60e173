"""The hyperparameters of the action unit classifier, and the labels that it requires. This module needs no torch."""

from dataclasses import dataclass, replace
from pathlib import Path

from mvface.training.datasets import layout
from mvface.training.datasets.layout import DatasetName

_MIN_FACES_PER_DATASET = 20
_MIN_EXAMPLE_COUNT = 200


@dataclass(frozen=True)
class ActionUnitRecipe:
    """The action unit classifier.

    Attributes:
        example_count: The number of augmented faces, which every epoch reuses.
        max_faces_per_dataset: A larger dataset is subsampled.
        fold_count: The persons are split into this many folds, whose held-out predictions calibrate the classifier.
        hidden_unit_count: The width of the hidden layer.
        epoch_count: The number of passes over the examples.
        batch_size: The number of examples in a step.
        learning_rate: AdamW's peak learning rate.
        weight_decay: AdamW's weight decay.
        feature_noise_std: The noise added to the standardized features.
    """

    example_count: int = 36000
    max_faces_per_dataset: int = 2400
    fold_count: int = 5
    hidden_unit_count: int = 64
    epoch_count: int = 5
    batch_size: int = 128
    learning_rate: float = 3e-3
    weight_decay: float = 0.5
    feature_noise_std: float = 0.4

    def scale_budget(self, budget_scale: float) -> ActionUnitRecipe:
        """Return a recipe for the same model, trained on about `budget_scale` times as many examples."""
        return replace(
            self,
            example_count=max(round(self.example_count * budget_scale), _MIN_EXAMPLE_COUNT),
            max_faces_per_dataset=max(round(self.max_faces_per_dataset * budget_scale**0.5), _MIN_FACES_PER_DATASET),
        )


def has_action_units_labels(data_directory: Path) -> bool:
    """Return whether `data_directory` has CK+'s labels, and AFLW2000's, which give the depths for head rotation."""
    ckplus_path = data_directory / layout.CROP_TRAIN_DIRECTORIES[DatasetName.CKPLUS] / layout.CROP_LABELS_FILE
    return ckplus_path.is_file() and (data_directory / layout.AFLW_TRAIN_DIRECTORY / layout.CROP_LABELS_FILE).is_file()
