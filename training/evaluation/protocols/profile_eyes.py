"""`profile-eyes`: how often open eyes read closed on a head in profile."""

from mvface.training.datasets.layout import PROFILE_VIDEO_FILE
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.eye_states import has_closed_eyes, track_video
from mvface.training.evaluation.metrics import Metric, compute_percentage
from mvface.training.evaluation.predictor import Predictor

_MIN_YAW_DEG = 65


def evaluate_profile_eyes(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the percentage of faces in profile that read closed to `predictor`. The clip's blinks count as errors."""
    frames = track_video(data.path / PROFILE_VIDEO_FILE, predictor.create_tracker(max_faces=2))
    profiles = (face for _, faces in frames for face in faces if abs(face.pose.yaw) > _MIN_YAW_DEG)
    return [Metric("beyond 65° of yaw: read closed", compute_percentage(map(has_closed_eyes, profiles)), "%")]


PROTOCOL = EvaluationProtocol(
    evaluate_profile_eyes, runs_by_default=lambda data: data.has_directories(PROFILE_VIDEO_FILE)
)
