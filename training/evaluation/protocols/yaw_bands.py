"""`angles`: box-normalized NME on AFLW2000, by band of absolute yaw."""

from mvface.training.datasets.layout import AFLW_TEST_DIRECTORY
from mvface.training.datasets.readers import LabeledFace
from mvface.training.evaluation.box_fitting import compute_3d_label_box, score_box_fits
from mvface.training.evaluation.data import EvaluationData
from mvface.training.evaluation.evaluator import EvaluationProtocol
from mvface.training.evaluation.metrics import Metric, SampleResult, compute_failure_percentage
from mvface.training.evaluation.nme import BOX_NME
from mvface.training.evaluation.predictor import Predictor

_BAND_NAMES = "0-30°", "30-60°", "60-90°"
_BAND_WIDTH_DEG = 30


def _get_band_name(face: LabeledFace) -> str:
    assert face.pitch_yaw_roll_deg is not None
    _, yaw_deg, _ = face.pitch_yaw_roll_deg
    return _BAND_NAMES[min(int(abs(yaw_deg) / _BAND_WIDTH_DEG), len(_BAND_NAMES) - 1)]


def evaluate_yaw_bands(data: EvaluationData, predictor: Predictor) -> list[Metric]:
    """Return the mean NME of `predictor` in each yaw band of `data`, then the failure rate in each."""
    faces = data.aflw2000_faces
    all_samples = score_box_fits(faces, predictor, initial_box=compute_3d_label_box, nme=BOX_NME)
    samples_by_band: dict[str, list[SampleResult]] = {band_name: [] for band_name in _BAND_NAMES}
    for face, sample in zip(faces, all_samples, strict=True):
        samples_by_band[_get_band_name(face)].append(sample)

    nme_metrics, failure_metrics = [], []
    for band_name, samples in samples_by_band.items():
        failure_percentage = compute_failure_percentage((sample.error for sample in samples), BOX_NME.failure_threshold)
        nme_metrics.append(Metric.from_samples(f"{band_name}: NME", samples, BOX_NME.unit))
        failure_metrics.append(Metric(f"{band_name}: failures", failure_percentage, "%"))
    return nme_metrics + failure_metrics


PROTOCOL = EvaluationProtocol(
    evaluate_yaw_bands, runs_by_default=lambda data: data.has_directories(AFLW_TEST_DIRECTORY)
)
