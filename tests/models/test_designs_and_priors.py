import numpy as np
import pytest
from scipy import stats

import theorycheck as tc
from theorycheck.models import designs
from theorycheck.models.glm import real_data


def test_the_cosine_basis_is_orthonormal():
    design = designs.cosine(64, 20)
    np.testing.assert_allclose(design.T @ design / 64, np.eye(20), atol=1e-12)


def test_correlated_columns_have_the_stated_correlation():
    design = designs.correlated(100_000, 3, 0.6, np.random.default_rng(0))
    np.testing.assert_allclose(np.cov(design.T)[0], [1, 0.6, 0.36], atol=0.02)


@pytest.mark.parametrize("seed", range(10))
def test_repeats_sum_to_n_and_keep_their_proportions(seed):
    rng = np.random.default_rng(seed)
    proportions, n = rng.integers(1, 99, 50), int(10 ** rng.uniform(1, 12))
    repeats = designs.share_out(n, proportions)
    assert repeats.sum() == n
    assert np.abs(repeats - n * (proportions / proportions.sum())).max() <= 1


@pytest.mark.parametrize(("name", "rows", "total"), [("randhie", 20_190, 57_752), ("anes96", 944, 393)])
def test_merging_equal_rows_loses_no_observation(name, rows, total):
    model, responses = real_data.load(real_data.REAL_DATA_SETS[name])
    assert (model.sample_size, responses.sum()) == (rows, total)


@pytest.mark.parametrize("sd", [2.0, [0.5, 3.0], [[1.0, 0.0], [0.7, 2.0]]])
def test_penalty_is_scipys_normal_log_density(sd):
    factor = np.array(sd) if np.ndim(sd) == 2 else np.eye(2) * sd
    law, points = stats.multivariate_normal([1, -1], factor @ factor.T), np.array([[0.3, 0.4], [2, 5]])
    penalties = tc.GaussianPrior(sd=sd, mean=[1, -1]).penalty(points)
    np.testing.assert_allclose(penalties, law.logpdf([1, -1]) - law.logpdf(points))


def test_two_penalties_add_up_to_a_constant():
    first, second = tc.GaussianPrior([1, 0], mean=2).sized(2), tc.GaussianPrior([[2, 1], [1, 3]], mean=[0, 1]).sized(2)
    points = np.random.default_rng(0).normal(size=(5, 2))
    assert np.ptp((first + second)(points) - first(points) - second(points)) < 1e-12


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either precision or sd"),
        ({"precision": 1, "sd": 1}, "either precision or sd"),
        ({"precision": -1}, "precision is -1"),
        ({"sd": [1, 0]}, r"sd\[1\] is 0"),
        ({"precision": [[1, 2], [0, 1]]}, "symmetric"),
        ({"precision": [[1, 2], [2, 1]]}, "negative eigenvalue"),
        ({"precision": [1, 2, 3]}, "p = 2"),
    ],
)
def test_a_bad_prior_is_named(options, message):
    with pytest.raises(tc.InputError, match=message):
        tc.GaussianPrior(**options).sized(2)
