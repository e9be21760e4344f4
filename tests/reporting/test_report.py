import re
from html.parser import HTMLParser

import matplotlib as mpl
import matplotlib.style
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from PIL import Image

import theorycheck as tc
from theorycheck.cli import main
from theorycheck.engine.store.results import Study
from theorycheck.theories.bayes.report import chapters


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.ids, self.text = [], [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.ids += [value for name, value in attributes if name == "id"]
        self.links += [value for name, value in attributes if name in {"src", "href"}]

    def handle_data(self, data):
        self.text += data


def test_the_report_is_rebuilt_byte_for_byte_from_stored_results(stored, tmp_path):
    tc.write_report(tc.load_results(stored[1]), tmp_path, jobs=1)
    names = [path.relative_to(tmp_path) for path in tmp_path.rglob("[!.]*") if path.is_file()]
    assert len(names) == 4 + 3 * 3
    assert all((tmp_path / name).read_bytes() == (stored[1] / name).read_bytes() for name in names)


def test_the_markdown_opens_with_the_findings_and_its_links_resolve(stored):
    text = (stored[1] / "report.md").read_text(encoding="utf-8")
    assert text.splitlines()[2] == "## Findings"
    assert text.splitlines()[4].startswith("- **holds**, in small. Deviation of the score.")
    assert set(re.findall(r"\(#(figure-\d)\)", text)) == set(re.findall(r'id="(figure-\d)"', text)) != set()
    links = re.findall(r"\]\((figures/[^)]+)\)", text)
    assert len(links) == 6
    assert all((stored[1] / link).is_file() for link in links)


def test_the_html_needs_no_other_file_and_has_no_raw_tex(stored):
    page = Page(stored[1] / "report.html")
    assert all(link.startswith(("data:", "#")) for link in page.links)
    assert page.tags.count("img") == 3
    assert page.tags.count("math") > 20
    assert not re.search(r"[$\\]", page.text)


def test_a_figures_table_holds_the_points_drawn(stored):
    points = pd.read_csv(stored[1] / "figures/fisher.csv").query("statistic == 'mean' and p == 8")
    cells = stored[0].table("fisher").query("p == 8").groupby("n")[["remainder", "scale"]].mean()
    np.testing.assert_allclose(points.value, cells.remainder / cells.scale)
    line, _, (bars,) = tc.plot(stored[0], "fisher").containers[-1]
    np.testing.assert_allclose(line.get_xydata(), points[["n", "value"]])
    np.testing.assert_allclose(np.array(bars.get_segments())[:, :, 1], points[["low", "high"]])


def test_a_journals_style_sets_the_fonts_and_cannot_change_the_width(stored, tmp_path):
    style = tmp_path / "journal.mplstyle"
    style.write_text("font.family: serif\nsavefig.bbox: tight\npdf.fonttype: 3\nsavefig.dpi: 254\n")
    tc.write_report(stored[0], tmp_path / "out", style=style, width="84mm", jobs=1)
    for path in (tmp_path / "out/figures").glob("*.pdf"):
        pdf = path.read_bytes()
        assert float(re.search(rb"/MediaBox \[ 0 0 ([\d.]+)", pdf)[1]) == pytest.approx(84 / 25.4 * 72)
        assert b"/FontFile2" in pdf
        assert b"/Type3" not in pdf
        assert b"DejaVuSerif" in pdf
        assert b"DejaVuSans" not in pdf
        assert abs(Image.open(path.with_suffix(".png")).width - 840) <= 1


def test_plot_uses_the_callers_axes_and_style_and_changes_neither(stored):
    with mpl.rc_context({"lines.linewidth": 7}):
        before, ax = dict(mpl.rcParams), Figure().subplots()
        assert tc.plot(stored[0], "gaussian-all-sets", ax=ax, panel=1) is ax
        assert dict(mpl.rcParams) == before
    assert ax.lines[0].get_linewidth() == 7
    assert np.divide(*np.diff(np.log(ax.patches[0].get_xy()), axis=0)[0, ::-1]) == pytest.approx(1.5)
    assert tc.plot(stored[0], "fisher")._repr_png_().startswith(b"\x89PNG")


def test_a_users_text_stays_text(small, stored, tmp_path):
    name, description = "a|b <b>x $p^$ *c* [d](e) &amp;", "# <script>alert(1)</script> `f` \\g\n\n| $h^$"
    study = tc.run(small.replace(name=name, description=description, claims=["fisher"]), jobs=1)
    tc.write_report(Study((*study.runs, *stored[0].runs)), tmp_path, format="svg", jobs=1)
    page = Page(tmp_path / "report.html")
    assert page.text.count(name) >= 4
    assert " ".join(description.split()) in page.text
    assert not {"b", "script"} & set(page.tags)
    assert name in set(pd.read_csv(tmp_path / "figures/fisher.csv").experiment)
    assert "$p^$ *c*" in (tmp_path / "figures/fisher.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"width": "84"}, "with a unit"), ({"width": "1mm"}, "between"), ({"style": "absent.mplstyle"}, "absent")],
)
def test_a_bad_style_is_named(stored, tmp_path, options, message):
    with pytest.raises(tc.InputError, match=message):
        tc.write_report(stored[0], tmp_path, **options)


@pytest.mark.parametrize(
    ("line", "message"), [("font.family: Nowhere Sans", "not installed"), ("text.usetex: True", "usetex")]
)
def test_a_style_that_cannot_be_honoured_is_refused(stored, tmp_path, line, message):
    (tmp_path / "journal.mplstyle").write_text(line)
    with pytest.raises(tc.InputError, match=message):
        tc.write_report(stored[0], tmp_path, style=tmp_path / "journal.mplstyle")


def test_another_format_is_added_but_another_study_leaves_no_old_figure(small, stored, tmp_path):
    def figures():
        return {path.name for path in (tmp_path / "figures").iterdir()}

    tc.write_report(stored[0], tmp_path, format="svg", jobs=1)
    tc.write_report(stored[0], tmp_path, format="png", jobs=1)
    assert "fisher.svg" in figures()
    tc.write_report(tc.run(small.replace(claims=["fisher"]), seed=1, jobs=1), tmp_path, format="png", jobs=1)
    assert figures() == {"fisher.png", "fisher.csv"}


def test_controls_stand_apart_and_name_what_they_break(stored, tmp_path):
    study = Study((*stored[0].runs, *tc.run("control-small-group", jobs=1).runs))
    tc.write_report(study, tmp_path, format="png", jobs=1)
    theorems, controls = (tmp_path / "appendix.md").read_text(encoding="utf-8").split("## Controls")
    assert "control-small-group" not in theorems
    assert "| (L0) | gaussian-all-sets | **violated** |" in controls
    assert set(pd.read_csv(tmp_path / "figures/fisher.csv").experiment) == {"small"}
    assert (tmp_path / "figures/control-small-group.png").exists()


def test_a_bound_is_drawn_at_its_real_height(stored):
    bound = tc.plot(stored[0], "gaussian-all-sets", panel=2).lines[-1].get_xydata()
    np.testing.assert_allclose(bound[:, 1], bound[:, 0])


def test_lines_that_coincide_do_not_hide_each_other():
    grid = {"n": [10, 100], "copy": ["a", "b"]}
    claim = tc.Bound("value", 1, statistic="mean")
    study = tc.run(tc.Experiment(simulate=lambda n, copy, rng: 1 / n, grid=grid, claims=[claim], replicates=8), jobs=1)
    first, second = (each.lines[0] for each in tc.plot(study).containers)
    np.testing.assert_array_equal(first.get_xydata(), second.get_xydata())
    places = [line.get_transform().transform(line.get_xydata())[0, 0] for line in (first, second)]
    assert places[1] - places[0] > 1


def test_one_panel_can_be_written_at_a_chosen_height(stored, tmp_path):
    options = ["--claim", "fisher", "--panel", "1", "--width", "84mm", "--height", "42mm", "--out", str(tmp_path)]
    assert CliRunner().invoke(main, ["report", str(stored[1]), *options]).exit_code == 0
    assert {path.name for path in tmp_path.rglob("[!.]*.*")} == {f"fisher.1.{end}" for end in ("png", "pdf", "csv")}
    width, height = Image.open(tmp_path / "figures/fisher.1.png").size
    assert width / height == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"claim": "fisher", "panel": 7}, "has 2"), ({"claim": "fsher"}, "fisher"), ({"panel": 0}, "without a claim")],
)
def test_a_bad_choice_of_figure_is_named(stored, tmp_path, options, message):
    with pytest.raises(tc.InputError, match=message):
        tc.write_report(stored[0], tmp_path, **options)


def test_the_house_style_is_matplotlibs_to_use():
    with mpl.style.context("theorycheck.paper"):
        assert mpl.rcParams["font.family"] == ["STIXGeneral"]
        assert not mpl.rcParams["axes.spines.top"]


def with_labels(*labels):
    claim = tc.Bound("value", 2, statistic="mean")
    grid = {"n": [10, 100], "kind": list(labels)}
    return tc.run(
        tc.Experiment(simulate=lambda n, kind, rng: rng.uniform(), grid=grid, claims=[claim], replicates=8), jobs=1
    )


def test_a_script_that_the_default_font_lacks_comes_from_another(tmp_path, recwarn):
    tc.write_report(with_labels("Հայերեն", "b"), tmp_path, jobs=1)  # matplotlib's own DejaVu has it
    assert not recwarn
    (figure,) = (tmp_path / "figures").glob("*.pdf")
    assert b"DejaVu" in figure.read_bytes()


def test_a_character_that_no_font_has_gives_one_warning(tmp_path):
    with pytest.warns(UserWarning, match="no installed font") as caught:
        tc.write_report(with_labels("\U00018b00x", "\U00018b01y"), tmp_path, jobs=1)
    assert len(caught) == 1


def test_a_large_study_is_a_paper_whose_formulas_and_links_all_work(tmp_path, monkeypatch):
    monkeypatch.setattr(chapters, "MOST_LISTED", 0)
    changes = {"n": [30, 300], "p": [2, 4], "replicates": 8, "draws": 200}
    study = tc.run(tc.load_experiment("finite-logistic").replace(**changes), jobs=1)
    tc.write_report(study, tmp_path, format="png", jobs=1)
    text, page = (tmp_path / "report.md").read_text(encoding="utf-8"), Page(tmp_path / "report.html")
    sections = ["Findings", "Setting and notation", "The theorems", "Finite samples", "Where they fail"]
    assert re.findall("^## (.*)", text, re.MULTILINE)[:5] == sections
    assert not re.search(r"[$\\]", page.text)
    assert {link[1:] for link in page.links if link.startswith("#")} <= {"", *page.ids}
    assert {"nav", "details"} <= set(page.tags)


def test_the_findings_quote_the_largest_exponent_of_a_claim_with_several_cases(tmp_path, monkeypatch):
    monkeypatch.setattr(chapters, "MOST_LISTED", 0)
    experiment = tc.load_experiment("dimension-free").replace(rows=256, p=[16, 32], draws=200)
    study = tc.run(experiment, jobs=1, out=tmp_path)
    exponents = study.runs[0].findings["dimension-free"].exponents
    quoted = re.search(r"exponent in \$p\$ is (\S+)\s±", (tmp_path / "report.md").read_text(encoding="utf-8"))[1]
    assert len(exponents) == 2
    largest = max((each.value for each in exponents.values()), key=abs)
    assert float(quoted.replace("−", "-")) == pytest.approx(largest, abs=0.01)
