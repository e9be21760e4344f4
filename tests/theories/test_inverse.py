"""The inverse problems and the network as experiments, and the claim `reconstruction`."""

from dataclasses import replace

import numpy as np
import pytest

import theorycheck as tc
from theorycheck.errors import InputError
from theorycheck.inference.fit.fitting import fit_expected
from theorycheck.models.inverse.problems import PROBLEMS
from theorycheck.reporting.figures.charts import claim_chart
from theorycheck.reporting.figures.composition import _compose

pytest.importorskip("skfem")


def small(name="darcy-reconstruction", **changes):
    return tc.load_experiment(name).replace(**{"mesh": 5, "frequency": 3, "p": [6], "replicates": 64} | changes)


def finding(experiment):
    return tc.run(experiment, jobs=1).findings("reconstruction")[experiment.name]


@pytest.fixture(scope="module")
def study():
    return tc.run([small(), small("schrodinger-reconstruction")], jobs=1)


def test_without_bias_the_bands_have_their_nominal_coverage(study):
    for each in study.findings("reconstruction").values():
        (coverage,) = each.points[each.points.statistic == "coverage"].itertuples()
        assert coverage.value == pytest.approx(0.95, abs=3 * coverage.stderr)
        assert each.data_sets == 64


def test_calming_widens_the_bands():
    assert finding(small(calming=1.0)).sharpness == "loose"


@pytest.mark.parametrize(
    ("changes", "doubt"),
    [
        ({"overdispersion": 2.0}, "V² at most F failed"),
        ({"prior": {"kind": "ridge", "precision": 1e5}}, "small bias failed"),
    ],
)
def test_bands_that_miss_are_a_violation(changes, doubt):
    found = finding(small(**changes))
    assert found.verdict == "violated"
    assert doubt in found.premises


def test_the_pixels_do_not_hide_failed_fits(study):
    (run, _), table = study.runs, study.runs[0].tables["reconstruction"].copy()
    table.loc[table.replicate == 1, ["status", "coverage"]] = "no fit", np.nan
    found = replace(run, tables=run.tables | {"reconstruction": table}).findings["reconstruction"]
    assert (found.verdict, found.failures) == ("inconclusive", 8)


def test_a_map_shows_a_bump_where_the_file_puts_it():
    experiment = small(bumps=[[0.2, 0.7, 0.15, 1.0]], p=[58], mesh=9, frequency=5, replicates=8)
    (image,) = tc.plot(tc.run(experiment, jobs=1), "reconstruction").images
    values = image.get_array()
    row, column = np.unravel_index(values.argmax(), values.shape)
    assert image.origin == "lower"
    assert [(column + 0.5) / len(values), (row + 0.5) / len(values), values.max()] == pytest.approx(
        [0.2, 0.7, 1.0], abs=0.06
    )


def test_each_experiment_has_a_row_of_maps_whose_truth_and_estimate_share_their_colours(study):
    images = [image for ax in _compose(claim_chart(study, "reconstruction"), 3.3).axes for image in ax.images]
    assert len(images) == 6
    assert images[0].get_clim() == images[1].get_clim() != images[3].get_clim()


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_effective_dimension_saturates_whatever_the_mesh_and_the_measurements(name):
    def effective_dimension(experiment, p):
        (n,) = experiment.grid["n"]
        model, truth = experiment.model.build(n, p, None)
        return fit_expected(model, truth, experiment.prior.build(n, p).sized(p)).effective_dimension

    shipped = tc.load_experiment(f"{name}-basis")
    finer = shipped.replace(mesh=2 * shipped.model.mesh, frequency=2 * shipped.model.frequency)
    assert effective_dimension(finer, 121) == pytest.approx(effective_dimension(shipped, 22), rel=0.03)
    rougher = shipped.replace(prior={"kind": "smoothness", "smoothness": 0.5, "precision": 10.0})
    assert effective_dimension(rougher, 121) > 2 * effective_dimension(shipped, 22)


def test_cells_before_saturation_are_drawn_but_not_judged():
    experiment = small("darcy-basis", p=[1, 15, 22], mesh=6, replicates=8, draws=200)
    for judged_from, doubted in (1, True), (15, False):
        study = tc.run(experiment.replace(options={"dimension-free": {"judged_from": judged_from}}), jobs=1)
        found = study.findings("dimension-free")["darcy-basis"]
        assert set(found.points.p) == {1, 15, 22}
        assert ("saturated p_G failed" in found.premises) == doubted
        assert found.ranges["p"] == [judged_from, 22]


@pytest.mark.parametrize(
    ("name", "linear"),
    [("darcy", False), ("darcy-calmed", True), ("network-all-weights", False), ("network-last-layer", True)],
)
def test_condition_e_is_measured_to_fail_only_where_it_does(name, linear):
    study = tc.run(tc.load_experiment(name).replace(claims=["score-deviation"], replicates=8), jobs=1)
    assert ("(E) failed" not in study.verdicts.premises.item()) == linear


@pytest.mark.parametrize(
    ("name", "changes", "message"),
    [
        ("darcy", {"p": [100]}, "model.mesh: must be at least 11"),
        ("darcy", {"mesh": 256, "frequency": 100}, "model.mesh: is too fine"),
        ("darcy", {"bumps": [[0.5, 0.5, 0.0, 1.0]]}, "model.bumps: input should be greater than or equal to 0.01"),
        ("darcy", {"truth": [30.0]}, "model.truth: .* must stay between -12 and 12"),
        ("darcy", {"calming": 0}, "model.calming"),
        ("network-all-weights", {"p": [10]}, "grid.p: is 10, but must be a multiple of 4"),
        ("network-all-weights", {"claims": ["reconstruction"]}, "reconstruction: .* no function on a square"),
    ],
)
def test_a_mistake_in_the_file_names_its_key(name, changes, message):
    with pytest.raises(InputError, match=message):
        tc.run(tc.load_experiment(name).replace(**changes), jobs=1)
