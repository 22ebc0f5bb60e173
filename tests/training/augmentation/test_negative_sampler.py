import numpy as np

from mvface.training.augmentation.negative_sampler import NegativeSampler
from mvface.training.datasets.box_annotations import BoxAnnotatedImage, SquareBox
from mvface.training.datasets.layout import DatasetName


def test_sample_crop_terminates_on_tight_portraits(tmp_path):
    gray = np.zeros((100, 100), np.uint8)
    portrait = BoxAnnotatedImage(tmp_path, gray, [SquareBox(50, 50, 95)], DatasetName.ANNOTATION_FILES)
    crop = NegativeSampler([], [portrait]).sample_crop(40, np.random.default_rng(0), prefer_backgrounds=True)
    assert crop.shape == (40, 40)
