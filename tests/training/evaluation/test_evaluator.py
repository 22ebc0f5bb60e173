from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import list_default_measures


def test_default_measures_exclude_speed_if_the_video_directory_contains_only_images(landmark_directory, tmp_path):
    (tmp_path / "video").symlink_to(landmark_directory)
    assert list_default_measures(EvaluationData(tmp_path)) == ["stills", "roll", "mouth", "motion"]
