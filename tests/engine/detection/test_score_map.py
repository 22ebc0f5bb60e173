import numpy as np
import pytest

from mvface.detection import score_map
from mvface.detection.score_map import IncrementalScoreMap, compute_score_map


class CountingNetwork:
    def __init__(self, network):
        self.network, self.block_count = network, 0

    def run(self, output_names, inputs):
        self.block_count += inputs["image"][..., 0].size
        return self.network.run(output_names, inputs)


@pytest.fixture
def gray(portrait):
    return np.ascontiguousarray(portrait[..., 1])


@pytest.mark.parametrize("uses_threads", [False, True])
@pytest.mark.parametrize("height_px", [9, 100, 103, 333])
def test_banded_scan_equals_whole_scan(models, gray, monkeypatch, height_px, uses_threads):
    expected = compute_score_map(models.detector.network, gray[:height_px])
    monkeypatch.setattr(score_map, "_MAX_BAND_CELL_COUNT", 50)
    assert (compute_score_map(models.detector.network, gray[:height_px], uses_threads) == expected).all()


def test_incremental_scan_equals_whole_scan_after_random_changes(models, gray):
    rng, incremental, gray = np.random.default_rng(0), IncrementalScoreMap(), gray[:248, :328].copy()
    for index in range(20):
        top, left = 8 * rng.integers(31), 8 * rng.integers(41)
        gray[top : top + 8 * rng.integers(1, 9), left : left + 8 * rng.integers(1, 9)] = 13 * index
        expected = compute_score_map(models.detector.network, gray)
        assert incremental.update_scores(models.detector.network, gray) == pytest.approx(expected, abs=1e-5)


def test_sensor_noise_causes_no_scan_but_a_slow_fade_does(models, gray):
    rng, incremental, network = (
        np.random.default_rng(0),
        IncrementalScoreMap(),
        CountingNetwork(models.detector.network),
    )
    gray = gray // 2 + 60
    incremental.update_scores(network, gray)
    network.block_count = 0
    for _ in range(10):
        incremental.update_scores(network, np.rint(rng.normal(gray, 1.5)).astype(np.uint8))
    assert network.block_count == 0
    for offset in range(10):
        incremental.update_scores(network, gray + offset)
    assert network.block_count > 0
