"""The AUC with internal noise averaged out, against draws of the noise and a sum over pairs."""

import numpy as np
import pytest
from scipy import special, stats

from mtobs_helpers.metrics.noisy import noisy_auc
from mtobs_helpers.metrics.wilcoxon import weighted_auc


def test_it_is_the_mean_auc_over_draws_of_the_noise():
    rng, truth = np.random.default_rng(0), np.arange(30) % 2
    scores, noise, weights = rng.normal(truth), rng.uniform(0, 2, 30), rng.uniform(0.2, 2, 30)
    draws = [weighted_auc(rng.normal(scores, noise), truth, weights) for _ in range(4000)]
    expected = pytest.approx(np.mean(draws), abs=3 * stats.sem(draws))
    assert noisy_auc(scores, noise, truth, weights) == expected


@pytest.mark.parametrize("d_prime", [0, 1, 4])
@pytest.mark.parametrize("level", [1e-3, 0.3, 1, 30])
@pytest.mark.parametrize("scales", [[1], [0.01, 0.3, 1, 2]])
def test_a_large_sample_is_within_a_twentieth_of_an_se_of_the_sum(d_prime, level, scales):
    rng, truth = np.random.default_rng(0), (np.arange(1200) % 3 == 0).astype(int)
    scale, weights = rng.choice(scales, 1200), rng.choice([0.2, 1.8], 1200)
    scores = scale * rng.normal(d_prime * (truth - 0.5))
    noise = scale * level * rng.uniform(0.9, 1.1, 1200)
    a, p = truth == 0, truth == 1
    right = special.ndtr((scores[p, None] - scores[a]) / np.hypot(noise[p, None], noise[a]))
    exact = np.average(right, weights=np.outer(weights[p], weights[a]))
    se = np.hypot(stats.sem(right.mean(axis=0)), stats.sem(right.mean(axis=1)))
    assert noisy_auc(scores, noise, truth, weights) == pytest.approx(exact, abs=se / 20)


@pytest.mark.parametrize("images", [20, 2000])
def test_scores_without_noise_keep_their_ties(images):
    truth = np.arange(images) % 2
    scores = np.random.default_rng(0).integers(3, size=images) + truth * 1.0
    weights, noise = np.ones(images), np.zeros(images)
    expected = weighted_auc(scores, truth, weights)
    assert noisy_auc(scores, noise, truth, weights) == expected
    noise[np.argmax(scores)] = 0.01  # far from any absent score
    assert noisy_auc(scores, noise, truth, weights) == pytest.approx(expected)
