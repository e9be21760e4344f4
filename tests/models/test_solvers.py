"""The finite element solvers, against solutions known in closed form."""

import numpy as np
import pytest
from scipy import special

from theorycheck.errors import InputError
from theorycheck.models.designs import pixel_centres
from theorycheck.models.inverse.cosines import cosines, frequencies
from theorycheck.models.inverse.problems import PROBLEMS, calderon, darcy, inverse_problem, schrodinger

pytest.importorskip("skfem")

MESHES = (8, 16, 32)


def assert_second_order(errors, finest_below):
    assert np.log2(np.divide(errors[:-1], errors[1:])) == pytest.approx(2, abs=0.12)
    assert errors[-1] < finest_below


def measurement_errors(name, point, exact, frequency, chosen=slice(None)):
    maps = [inverse_problem(name, len(point), mesh=mesh, frequency=frequency) for mesh in MESHES]
    return [np.linalg.norm(each(np.array(point))[chosen] - exact) / np.linalg.norm(exact) for each in maps]


def sine_series(frequency):
    """The sine coefficients of the function 1, and the eigenvalues of -Δ."""
    j = np.arange(1, frequency + 1)
    of_one = 2 * np.sqrt(2) * (j % 2) / (np.pi * j)
    return np.outer(of_one, of_one).ravel(), np.pi**2 * np.add.outer(j**2, j**2).ravel()


def test_schrodinger_with_a_constant_potential_matches_its_sine_series():
    one, eigenvalues = sine_series(3)
    exact = one * eigenvalues / (eigenvalues + 2 * 10)
    assert_second_order(measurement_errors("schrodinger", [np.log(10)], exact, 3), 1e-3)


def test_darcy_with_a_constant_coefficient_matches_its_sine_series():
    one, eigenvalues = sine_series(3)
    assert_second_order(measurement_errors("darcy", [np.log(3)], one / (3 * eigenvalues), 3), 2e-3)


def test_calderon_with_a_constant_conductivity_matches_separation_of_variables():
    # The current √2 cos πx on y = 0 gives u = √2 cos πx cosh π(1 - y) / (cπ sinh π).
    loads, sensors = inverse_problem("calderon", 1, mesh=8, frequency=1).equation.readings
    chosen = (loads == 3) & (sensors <= 4)
    exact = np.array([np.cosh(np.pi), np.sqrt(2)]) / (2 * np.pi * np.sinh(np.pi))
    assert_second_order(measurement_errors("calderon", [np.log(2)], exact, 1, chosen), 2e-3)


def test_calderon_with_layers_matches_resistors_in_series():
    # With log c = √2 v cos πx, a current 1/√2 from side to side meets the resistance ∫1/c = I0(√2 v).
    loads, sensors = inverse_problem("calderon", 2, mesh=8, frequency=1).equation.readings
    exact = special.i0(np.sqrt(2) * 0.7) / 2
    assert_second_order(measurement_errors("calderon", [0, 0.7], exact, 1, (loads == 1) & (sensors == 1)), 2e-3)


def nodal_errors(problem, coefficient, exact):
    from theorycheck.models.inverse.elements import Elements

    errors = []
    for elements in map(Elements, MESHES):
        states = problem(elements, 1).solve(coefficient(*elements.places)[None]).states
        errors.append(np.sqrt(np.mean((states[0, 0] - exact(*elements.nodes)) ** 2)))
    return errors


def test_schrodinger_with_a_varying_potential_matches_a_manufactured_solution():
    def exact(x, y):
        return 1 - 6 * x * (1 - x) * y * (1 - y)

    def potential(x, y):
        return 6 * (x * (1 - x) + y * (1 - y)) / exact(x, y)

    assert_second_order(nodal_errors(schrodinger, potential, exact), 2e-4)


def test_darcy_with_a_varying_coefficient_matches_a_manufactured_solution():
    # If -Δw = 1 and c = 1/g'(w), then u = g(w) has the same flux. Here g(w) = exp(10 w) - 1.
    odd = np.arange(1, 200, 2)[:, None]

    def torsion(x, y):
        across = np.cosh(np.pi * odd * (y - 1 / 2)) / np.cosh(np.pi * odd / 2)
        return x * (1 - x) / 2 - (4 * np.sin(np.pi * odd * x) * across / (np.pi * odd) ** 3).sum(axis=0)

    errors = nodal_errors(
        darcy, lambda x, y: np.exp(-10 * torsion(x, y)) / 10, lambda x, y: np.expm1(10 * torsion(x, y))
    )
    assert_second_order(errors, 1e-3)


@pytest.mark.parametrize("name", PROBLEMS)
def test_with_a_general_coefficient_the_measurements_converge_at_second_order(name):
    point = np.array([1.0, 0.3, -0.2, 0.25, 0.1, -0.15])
    values = np.array([inverse_problem(name, 6, mesh=mesh, frequency=2)(point) for mesh in (8, 16, 32, 64)])
    assert_second_order(np.linalg.norm(np.diff(values, axis=0), axis=1), 5e-3 * np.linalg.norm(values[-1]))


def test_calderon_drives_and_reads_only_the_boundary():
    from theorycheck.models.inverse.elements import Elements

    elements = Elements(6)
    equation = calderon(elements, 2)
    assert np.abs(equation.sensors[:, ~elements.on_boundary]).max() < 1e-14
    assert np.abs(equation.loads[:, ~elements.on_boundary]).max() < 1e-14
    assert equation.loads.sum(axis=1) == pytest.approx(0, abs=1e-14)


def test_the_cosines_are_orthonormal_and_ordered_by_frequency():
    basis = cosines(60, pixel_centres(16))
    assert basis @ basis.T / 16**2 == pytest.approx(np.eye(60), abs=1e-13)
    eigenvalues = sorted(j * j + k * k for j in range(30) for k in range(30))
    for count in 1, 2, 3, 8, 200:
        assert (frequencies(count) ** 2).sum(axis=1).tolist() == eigenvalues[:count]


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_point_outside_the_domain_spoils_no_other_in_its_batch(name):
    forward = inverse_problem(name, 2, mesh=4, frequency=1)
    points = np.array([[0.1, 0.2], [1e4, 0], [np.nan, 0], [-0.3, 0.1]])
    for found in (
        forward(points),
        forward.misfit(points, forward(points[0]))[1],
        forward.around(points[0]).increment(points),
    ):
        assert np.isfinite(found).all(axis=1).tolist() == [True, False, False, True]
    assert forward(points)[3] == pytest.approx(forward(points[3]), rel=1e-12, abs=1e-15)


@pytest.mark.parametrize(
    ("name", "dimension", "frequency", "message"),
    [
        ("darcey", 4, 2, "did you mean 'darcy'"),
        ("darcy", 100, 2, "mesh is 8, but must be at least 11"),
        ("darcy", 4, 8, "mesh is 8, but must be at least 9"),
        ("darcy", 4, 0, "frequency is 0"),
    ],
)
def test_a_problem_that_cannot_be_built_names_the_cause(name, dimension, frequency, message):
    with pytest.raises(InputError, match=message):
        inverse_problem(name, dimension, mesh=8, frequency=frequency)
