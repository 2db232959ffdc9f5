import numpy as np
import pytest
from scipy import integrate, stats

import mtobs_helpers as mt


def random_model(seed):
    rng = np.random.default_rng(seed)
    return rng.normal(size=4), *rng.uniform(0.3, 2, (2, 4)), rng.dirichlet(np.ones(4))


@pytest.mark.parametrize("seed", range(3))
def test_closed_form_equals_the_integral_under_the_curve(seed):
    c, mu, sd, p = random_model(seed)
    area, _ = integrate.quad(
        lambda t: (p @ stats.norm.sf(t, c + mu, sd)) * (p @ stats.norm.pdf(t, c - mu, sd)), -25, 25
    )
    assert mt.pooled_auc(c, mu, sd, p) == pytest.approx(area, abs=1e-9)
    assert mt.pooled_auc(c, mu, sd, p) < mt.pooled_auc(0 * c, mu, sd, 7 * p)


@pytest.mark.parametrize("seed", range(3))
def test_derivatives_equal_finite_differences(seed):
    c, *rest = random_model(seed)

    def slope(f):
        return [(f(c + h, *rest) - f(c - h, *rest)) / 2e-5 for h in 1e-5 * np.eye(4)]

    np.testing.assert_allclose(mt.pooled_auc_gradient(c, *rest), slope(mt.pooled_auc), atol=1e-9)
    np.testing.assert_allclose(
        mt.pooled_auc_hessian(c, *rest), slope(mt.pooled_auc_gradient), atol=1e-9
    )


def test_pooled_ld_with_a_blind_subensemble():
    assert mt.pooled_ld_auc([0, 100]) == pytest.approx(7 / 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0], [1], [0], [1]), "sds"),
        (([0, 1], [1], [1], [1]), "one entry"),
        (([0], [1], [1], [-1]), "weights"),
    ],
)
def test_bad_models_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        mt.pooled_auc(*arguments)
