import subprocess
import sys
from itertools import combinations

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.text import Text
from sample_results import AWKWARD, comparison, model_comparison, simulations, summaries
from scipy import stats

import cosmoconcord as cc
from cosmoconcord.core.run import Run
from cosmoconcord.plots.gallery import plates_of
from cosmoconcord.plots.labels import parameter_label, run_label

LONG = "base_plikHM_TTTEEE_lowl_lowE_lensing_post_BAO_Pantheon18"


def drawn_texts(figure, monkeypatch):
    """Each label that is really drawn, with its box. That of a slanted one is cut to its core."""
    texts, draw = {}, Text.draw
    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", lambda text, r: texts.update({text: r}) or draw(text, r))
        FigureCanvasAgg(figure).draw()
    boxes = {
        t: t.get_window_extent(r) for t, r in texts.items() if t.get_visible() and t.get_text()
    }
    return [
        (
            text.get_text(),
            box,
            box.expanded(0.4, 0.4) if text.get_rotation() % 90 else box.padded(-1),
        )
        for text, box in boxes.items()
    ]


def awkward_pair(d):
    names = [AWKWARD, "intrinsic_alignment_parameters--alpha", *(f"p{i}" for i in range(d))][:d]
    runs = summaries(2, d, names=names, labels=[LONG, AWKWARD])
    return plates_of(cc.compare(*runs), runs)


GALLERIES = {
    "one parameter": lambda: awkward_pair(1),
    "two parameters": lambda: awkward_pair(2),
    "thirty parameters": lambda: awkward_pair(30),
    "every measure": lambda: plates_of(comparison()),
    "models": lambda: plates_of(model_comparison()),
    "simulations": lambda: [plate for result in simulations() for plate in plates_of(result)],
    "fifteen runs": lambda: plates_of(cc.matrix(summaries(15, 1))),
    "in order": lambda: plates_of(cc.matrix(summaries(3, 2, labels=[LONG] * 3), in_order=True)),
}


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("case", GALLERIES)
def test_no_label_is_clipped_or_overlaps_and_no_panel_is_empty(case, monkeypatch):
    plates = GALLERIES[case]()
    assert len({plate.name for plate in plates}) == len(plates) > 0
    for plate in plates:
        texts, page = drawn_texts(plate.figure, monkeypatch), plate.figure.bbox.padded(1)
        clipped = [t for t, box, _ in texts if page.count_contains(box.corners()) < 4]
        overlaps = [(a[0], b[0]) for a, b in combinations(texts, 2) if a[2].overlaps(b[2])]
        assert (plate.name, clipped, overlaps) == (plate.name, [], [])
        assert len(texts) > 3
        assert all(axes.has_data() for axes in plate.figure.axes)


def weighted_edge(rng, n):
    x = np.column_stack([np.abs(rng.normal(0, 2, n)), rng.normal(size=n)])
    return x, np.exp(-3 / 8 * x[:, 0] ** 2), {"x": (0, None)}


def thin_and_tiny(rng, n):
    u = rng.normal(size=(n, 2))
    return np.column_stack([70 + u[:, 0], 1e-9 * (2 + 0.1 * u[:, 0] + 1e-3 * u[:, 1])]), None, None


def bent(rng, n):
    u = rng.normal(size=(n, 2))
    return np.column_stack([u[:, 0], u[:, 0] ** 2 + 0.4 * u[:, 1]]), None, None


def two_modes(rng, n):
    return rng.normal(size=(n, 2)) + rng.choice([-6, 6], (n, 1)) * [1, 0], None, None


def heavy_tails(rng, n):
    return rng.standard_t(3, size=(n, 2)), None, None


@pytest.mark.parametrize("shape", [weighted_edge, thin_and_tiny, bent, two_modes, heavy_tails])
def test_contours_hold_their_share_of_fresh_samples(shape):
    rng = np.random.default_rng(0)
    x, weights, bounds = shape(rng, 40_000)
    figure = cc.plots.triangle([cc.Chain(x, names=["x", "y"], weights=weights, bounds=bounds)])
    x, weights, _ = shape(rng, 10_000)
    shares = [
        np.average(patch.get_path().contains_points(x), weights=weights)
        for patch in figure.axes[1].patches
    ]
    assert shares == pytest.approx([0.95, 0.68], abs=0.03)


@pytest.mark.parametrize("is_stated", [True, False])
def test_a_marginal_is_right_at_a_prior_edge(is_stated):
    x, weights, bounds = weighted_edge(np.random.default_rng(1), 40_000)
    chain = cc.Chain(x, names=["x", "y"], weights=weights, bounds=bounds if is_stated else None)
    (panel,) = cc.plots.triangle([chain], params=["x"]).axes
    at, height = (values[1:-1] for values in panel.lines[0].get_data())
    assert panel.get_xlim()[0] == pytest.approx(0, abs=1e-3)
    assert height == pytest.approx(np.exp(-(at**2) / 2), abs=0.05)


def test_a_summary_is_drawn_exactly_and_one_number_as_a_band():
    (run,) = summaries(1, 2)
    panel = cc.plots.triangle([run, cc.Gaussian(1, 0.25, names=["x0"])], params=run.names).axes[1]
    offsets = panel.patches[1].get_path().vertices - run.mean
    chi2 = np.einsum("ni,ij,nj->n", offsets, np.linalg.inv(run.cov), offsets)
    assert chi2 == pytest.approx(stats.chi2.ppf(0.68, 2))
    assert [(band.get_x(), band.get_width()) for band in panel.patches[2:]] == [(0.5, 1), (0, 2)]


@pytest.mark.parametrize("kind", ["surprise", "suspiciousness", "q_dm"])
def test_the_area_beyond_the_observed_value_is_the_p_value(kind):
    measure = comparison().measures[kind]
    (panel,) = cc.plots.null_distribution(measure).axes
    density, edges, _ = panel.patches[0].get_data()
    below = np.interp(panel.lines[0].get_xdata()[0], edges[1:], np.cumsum(density * np.diff(edges)))
    assert 1 - below == pytest.approx(measure.p_value, abs=0.02)


def test_labels_are_typeset_only_where_they_can_be():
    latex = {"good": r"A_{\rm IA}", "bad": r"\unknown{x}"}
    runs = [cc.Gaussian([0, 0], np.eye(2), names=list(latex), run=Run(latex=latex))]
    assert [parameter_label(n, runs) for n in ("H0", *latex)] == ["$H_0$", r"$A_{\rm IA}$", "bad"]
    assert run_label(r"$\Lambda$CDM") == r"$\Lambda$CDM"
    assert run_label(r"$\frac{$") == r"\$\frac{\$"


@pytest.mark.parametrize(
    ("draw", "cause"),
    [
        (lambda: cc.plots.triangle([]), "no posterior"),
        (lambda: cc.plots.triangle(summaries(2, 2), params=["z"]), "no parameter z"),
        (lambda: cc.plots.triangle([cc.Chain([1, 2, 3], names="x")]), "too few distinct"),
        (lambda: cc.plots.bayes_factors(comparison()), "holds none"),
        (lambda: cc.plots.significances("result.json"), "not a result"),
        (lambda: cc.plots.null_distribution(model_comparison()), "no null distribution"),
        (lambda: cc.save_plots(comparison(), "unused", formats=["jpg"]), "not a format"),
    ],
)
def test_bad_requests(draw, cause):
    with pytest.raises(cc.InputError, match=cause):
        draw()


def test_plotting_changes_no_global_state():
    script = """
import io, logging, sys
import matplotlib, numpy as np
import cosmoconcord as cc
matplotlib.rcParams["text.usetex"] = True
before = dict(dict.items(matplotlib.rcParams))
chain = cc.Chain(np.random.default_rng(0).exponential(size=(500, 2)), names=["H0", "y"])
cc.plots.triangle([chain]).savefig(io.BytesIO(), format="pdf")
assert dict(dict.items(matplotlib.rcParams)) == before
assert "matplotlib.pyplot" not in sys.modules
assert not logging.root.handlers and not logging.root.filters
"""
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (finished.returncode, finished.stdout, finished.stderr) == (0, "", "")
