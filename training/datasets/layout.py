"""The datasets' names, and their paths relative to the data directory. docs/training.md describes their contents."""

from enum import StrEnum


class DatasetName(StrEnum):
    """The source of an image and its labels."""

    ANNOTATION_FILES = "annotation_files"  # every `.pts` file or dlib XML box: 300-W, or the user's images
    AFLW2000 = "aflw2000"
    FDDB = "fddb"
    POINTING04 = "pointing04"
    FAIRFACE = "fairface"
    BLINKS = "blinks"
    BACKGROUNDS = "backgrounds"
    MASKS = "masks"
    SUNGLASSES = "sunglasses"
    INFRARED = "infrared"
    YAWDD = "yawdd"
    CKPLUS = "ckplus"
    GENKI = "genki"
    COLUMBIA = "columbia"
    LIDS = "lids"
    UNLABELED = "unlabeled"  # the user's images and videos


OCCLUDED_DATASETS = (DatasetName.MASKS, DatasetName.SUNGLASSES)

AFLW_TRAIN_DIRECTORY = "aflw2000/train"
AFLW_TEST_DIRECTORY = "aflw2000/test"
FDDB_TRAIN_DIRECTORY = "fddb/train"
FDDB_TEST_DIRECTORY = "fddb/test"
MASKS_TEST_DIRECTORY = "masks/test"
SUNGLASSES_TEST_DIRECTORY = "sunglasses/test"
INFRARED_TEST_DIRECTORY = "infrared/test"
COLUMBIA_TEST_DIRECTORY = "columbia/test"
COLUMBIA_EYES_DIRECTORY = "columbia/eyes"
FACESYNTHETICS_DIRECTORY = "facesynthetics"
IRIS_LABELS_DIRECTORY = "model_labels"
CKPLUS_TEST_DIRECTORY = "ckplus/test"
YAWDD_TEST_DIRECTORY = "yawdd/test"
GENKI_TEST_DIRECTORY = "genki/test"
POINTING04_DIRECTORY = "pointing04"
FAIRFACE_DIRECTORY = "fairface"
BACKGROUNDS_DIRECTORY = "backgrounds"
BLINKS_DIRECTORY = "blinks"
VIDEO_DIRECTORY = "video"
LIDS_TRAIN_DIRECTORY = "lids/train"
LIDS_TEST_DIRECTORY = "lids/test"
DRIVERS_DIRECTORY = "drivers"
PROFILE_VIDEO_FILE = "demo/two_people_turning.mp4"
EYE_CROPS_FILE = "eyes/cew.npz"
MRL_DIRECTORY = "eyes/mrl"
WEB_EYES_DIRECTORY = "eyes/web"
MPIIGAZE_DIRECTORY = "eyes/mpiigaze"
UNLABELED_DIRECTORY = "unlabeled"
LABEL_FILE = "pseudo_labels.npz"
# Datasets of crops with one annotated face each.
CROP_TRAIN_DIRECTORIES = {
    DatasetName.MASKS: "masks/train",
    DatasetName.SUNGLASSES: "sunglasses/train",
    DatasetName.INFRARED: "infrared/train",
    DatasetName.YAWDD: "yawdd/train",
    DatasetName.CKPLUS: "ckplus/train",
    DatasetName.GENKI: "genki/train",
    DatasetName.COLUMBIA: "columbia/train",
}

# Relative to the dataset's or the clip's directory.
CROP_LABELS_FILE = "labels.npz"  # of each crop dataset, and of AFLW2000
EYE_ATLAS_FILE = "atlas.webp"
FDDB_BOXES_FILE = "boxes.csv"
CSV_LABELS_FILE = "labels.csv"  # of Pointing'04 and of the eyelid states
DRIVER_LABELS_FILE = "labels.json"
CLIP_ANNOTATION_DIRECTORY = "annot"

# Directories of `.pts` files that are excluded from training, in lower case. All but the first belong to 300-W.
TEST_SET_BY_DIRECTORY = {
    "test": "test",
    "testset": "common",
    "ibug": "challenging",
    "01_indoor": "indoor",
    "02_outdoor": "outdoor",
}
