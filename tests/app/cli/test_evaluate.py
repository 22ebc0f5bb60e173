import json
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from support import assert_cli_error, format_pts, run_command, write_clip

import mvface
from mvface.app.cli.evaluate import run_evaluate
from mvface.errors import DataError
from mvface.training.evaluation.metrics import Metric
from mvface.training.evaluation.protocol_names import Measure


@pytest.fixture
def clip_directory(tmp_path, demo_images):
    """A clip in the 300-VW layout. The head turns, so an off-by-one frame index would raise the error."""
    directory = tmp_path / "300VW/001"
    images = demo_images[25:55:3]
    (directory / "annot").mkdir(parents=True)
    write_clip(directory / "vid.avi", images, codec="mpeg4")
    for frame_number, image in enumerate(images, 1):
        (directory / f"annot/{frame_number:06}.pts").write_text(format_pts(mvface.fit(image)[0].landmarks))
    return directory


def write_aflw_test_set(data_directory, image, nme_offsets, pose_offsets_deg):
    """Write one copy of `image` per offset, labeled with mvface's fit plus that offset."""
    directory = data_directory / "aflw2000/test"
    directory.mkdir(parents=True)
    (face,) = mvface.fit(image)
    box_size_px = np.sqrt(np.ptp(face.landmarks, axis=0).prod())
    names = [f"face{index}" for index in range(len(nme_offsets))]
    for name in names:
        cv2.imwrite(directory / f"{name}.png", image)
    np.savez(
        directory / "labels.npz",
        name=names,
        points=[face.landmarks + np.array([offset / 100 * box_size_px, 0]) for offset in nme_offsets],
        occlusion=np.zeros((len(names), 68), int),
        points_3d=[np.c_[face.landmarks, np.zeros(68)]] * len(names),
        pitch_yaw_roll=np.array(face.pose) + pose_offsets_deg,
    )


def test_evaluate_prints_every_metric_of_the_selected_measures(portrait, tmp_path):
    pose_offsets_deg = [(6, 15, -12), (-6, -45, 12), (6, 75, 12)]  # one face in each yaw band
    write_aflw_test_set(tmp_path, portrait, nme_offsets=[3, 5, 10], pose_offsets_deg=pose_offsets_deg)
    result = run_command("evaluate", tmp_path, "--measure", "angles", "--measure", "pose")
    assert result.returncode == 0, result.stderr
    rows = [
        (line[:13].strip(), line[14:54].strip(), float(line[55:62]), line[63:]) for line in result.stdout.splitlines()
    ]
    # The tolerances cover the effect of the perturbed initial box.
    assert rows == [
        ("angles", "0-30°: NME", pytest.approx(3, abs=0.3), "% of box size"),
        ("angles", "30-60°: NME", pytest.approx(5, abs=0.3), "% of box size"),
        ("angles", "60-90°: NME", pytest.approx(10, abs=0.3), "% of box size"),
        ("angles", "0-30°: failures", 0, "%"),
        ("angles", "30-60°: failures", 0, "%"),
        ("angles", "60-90°: failures", 100, "%"),
        ("pose", "pitch: mean error", pytest.approx(6, abs=0.5), "°"),
        ("pose", "yaw: mean error", pytest.approx(45, abs=0.5), "°"),
        ("pose", "roll: mean error", pytest.approx(12, abs=0.5), "°"),
        ("pose", "all three: mean error", pytest.approx(21, abs=0.5), "°"),
    ]


def test_evaluate_writes_a_report_and_refuses_to_overwrite_it(demo_images, tmp_path):
    data_directory, output_directory = tmp_path / "data", tmp_path / "report"
    data_directory.mkdir()
    mislabeled_name = "$a^^b$"  # invalid as matplotlib mathtext
    label_offsets_px = {"frame0": 0, "frame1": 0, mislabeled_name: 6, "frame3": 0}
    for (name, offset_px), image in zip(label_offsets_px.items(), demo_images[::6], strict=False):
        small_image = image[::2, ::2]
        cv2.imwrite(data_directory / f"{name}.jpg", small_image)
        (data_directory / f"{name}.pts").write_text(format_pts(mvface.fit(small_image)[0].landmarks + offset_px))

    arguments = "evaluate", data_directory, "--measure", "stills", "--out", output_directory
    result = run_command(*arguments)
    assert result.returncode == 0 and "all: NME" in result.stdout, result.stderr
    nme, failures = json.loads((output_directory / "figures.json").read_text())["stills"]
    assert failures == {"name": "all: failures", "value": 25, "unit": "%", "cases": []}
    errors_by_name = {case["name"]: case["error"] for case in nme.pop("cases")}
    assert len(errors_by_name) == 4
    assert max(errors_by_name, key=errors_by_name.get) == str(data_directory / f"{mislabeled_name}.jpg")
    expected_mean = pytest.approx(np.mean(list(errors_by_name.values())), abs=1e-3)
    assert nme == {"name": "all: NME", "value": expected_mean, "unit": "% of eye distance"}
    assert all(cv2.imread(output_directory / name).std() > 10 for name in ("curves.png", "worst.png"))
    assert_cli_error(run_command(*arguments), "--overwrite")


def test_evaluate_tracks_labeled_clips_by_default(clip_directory, tmp_path):
    run_evaluate(clip_directory.parent, [], "hybrid", None, tmp_path / "report", overwrite=False)
    nme, failures = json.loads((tmp_path / "report/figures.json").read_text())["clips"]
    assert nme["value"] < 2.5
    assert len(nme["cases"]) == 10
    assert failures["value"] == 0


def test_evaluate_rejects_labels_beyond_the_last_frame(clip_directory):
    shutil.copy(clip_directory / "annot/000001.pts", clip_directory / "annot/000011.pts")
    with pytest.raises(DataError, match="has 10 frames, but labels up to frame 11"):
        run_evaluate(clip_directory, [Measure.CLIPS], "hybrid", None, None, overwrite=False)


def test_evaluate_aligns_the_columns_of_every_measure(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("mvface.app.cli.evaluate.run_protocol", lambda *_: [Metric("mean error", 1.5, "%")])
    run_evaluate(tmp_path, list(Measure), "hybrid", None, None, overwrite=False)
    assert len({line.index("mean error") for line in capsys.readouterr().out.splitlines()}) == 1


def test_evaluate_rejects_a_directory_without_labels(tmp_path):
    assert_cli_error(run_command("evaluate", tmp_path), "contains no labeled images or clips")


def test_evaluate_loads_every_protocol_without_torch_or_scipy():
    script = """
import sys
sys.modules["torch"] = sys.modules["scipy"] = None  # importing either now raises ImportError
import mvface.app.cli.evaluate
from mvface.training.evaluation.evaluator import EvaluationProtocol, load_protocol
from mvface.training.evaluation.protocol_names import Measure
assert all(isinstance(load_protocol(measure), EvaluationProtocol) for measure in Measure)
"""
    subprocess.run([sys.executable, "-c", script], check=True, timeout=300)
