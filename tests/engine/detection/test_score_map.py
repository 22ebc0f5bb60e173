import numpy as np
import pytest

from mvface.detection.score_map import IncrementalScoreMap, compute_score_map, preprocess_image


@pytest.fixture
def gray(portrait):
    return np.ascontiguousarray(portrait[..., 1])


@pytest.mark.parametrize("uses_threads", [False, True])
@pytest.mark.parametrize(("height_px", "tile_count"), [(9, 120), (100, 20), (103, 20), (333, 8)])
def test_banded_scan_of_a_large_image_equals_one_network_run(models, gray, height_px, tile_count, uses_threads):
    image, network = np.tile(gray[:height_px], tile_count), models.detector.network
    (expected,) = network.run(["cells"], {"image": preprocess_image(image)[None]})[0]
    assert (compute_score_map(network, image, uses_threads) == expected).all()


def test_incremental_scan_equals_whole_scan_after_random_changes(models, gray):
    rng, incremental, gray = np.random.default_rng(0), IncrementalScoreMap(), gray[:248, :328].copy()
    for index in range(20):
        top, left = 8 * rng.integers(31), 8 * rng.integers(41)
        gray[top : top + 8 * rng.integers(1, 9), left : left + 8 * rng.integers(1, 9)] = 13 * index
        expected = compute_score_map(models.detector.network, gray)
        assert incremental.update_scores(models.detector.network, gray) == pytest.approx(expected, abs=1e-5)


def test_sensor_noise_keeps_the_scores_but_a_slow_fade_updates_them(models, gray):
    rng, incremental, network = np.random.default_rng(0), IncrementalScoreMap(), models.detector.network
    gray = gray // 2 + 60
    initial_scores = incremental.update_scores(network, gray).copy()
    for _ in range(10):
        noisy = np.rint(rng.normal(gray, 1.5)).astype(np.uint8)
        assert np.array_equal(incremental.update_scores(network, noisy), initial_scores)
    for offset in range(10):
        scores = incremental.update_scores(network, gray + offset)
    assert not np.array_equal(scores, initial_scores)
