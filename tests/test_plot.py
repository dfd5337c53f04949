import numpy as np
import pytest
from matplotlib.figure import Figure

import fastroc
from fastroc import Confusion, InputError, Points, plot
from tests.distributions import standard

TABLE = fastroc.sweep([0, 1, 0, 1, 1, 0], [0.1, 0.4, 0.5, 0.8, 0.3, 0.2])


@pytest.fixture
def ax():
    return Figure().add_subplot()


def legend(ax):
    ax.figure.draw_without_rendering()
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_roc_draws_the_models_their_hull_and_the_optimum(ax):
    models = {
        "a": TABLE,
        "b": Points([0.9, 0.1], [0.95, 0.8]),
        "c": Confusion(tp=1, fp=1, fn=2, tn=2),
    }
    assert plot.roc(models, cost_fn=3, prevalence=0.5, ax=ax) is ax
    curve, points, _, hull, chance, iso_cost, optimum = ax.lines
    np.testing.assert_allclose(
        curve.get_data(), np.array([[0, 0, 1, 1, 1, 2, 3], [0, 1, 1, 2, 3, 3, 3]]) / 3
    )
    assert points.get_xydata().tolist() == [[0.1, 0.8], [0.9, 0.95]]
    assert hull.get_xydata().tolist() == [[0, 0], [0, 1 / 3], [0.1, 0.8], [1 / 3, 1], [1, 1]]
    assert chance.get_xydata().tolist() == [[0, 0], [1, 1]]
    assert optimum.get_xydata().tolist() == [[1 / 3, 1]]
    run, rise = np.subtract(iso_cost.get_xy2(), iso_cost.get_xy1())
    assert rise / run == pytest.approx(1 / 3)


def test_the_precision_steps_enclose_the_average_precision(ax):
    recall, precision = plot.precision_recall(TABLE, ax=ax).lines[0].get_data()
    assert np.diff(recall) @ precision[1:] == pytest.approx(29 / 36)


def test_cost_and_confusion_show_their_numbers(ax):
    plot.cost(fastroc.convex_hull(Points([0.25], [0.75])), ax=ax)
    assert ax.lines[0].get_xydata().tolist() == [[0, 0], [0.25, 0.25], [0.75, 0.25], [1, 0]]
    plot.confusion(Confusion(tp=8, fp=0, fn=2, tn=1500), ax=ax)
    assert [text.get_text() for text in ax.texts] == [
        "1,500\n100.0%",
        "0\n0.0%",
        "2\n20.0%",
        "8\n80.0%",
    ]


@pytest.mark.parametrize("draw", [plot.roc, plot.precision_recall, plot.cost])
def test_names_are_plain_text(draw, ax):
    names = ["_hidden", r"$\broken{$"]
    shown = legend(draw(dict.fromkeys(names, TABLE), ax=ax))
    assert [text.split(" ")[0] for text in shown[:2]] == names


@pytest.mark.parametrize("draw", [plot.roc, plot.precision_recall])
def test_thinning_changes_no_pixel_visibly(draw, monkeypatch):
    from matplotlib import rc_context
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    def picture():
        figure = Figure()
        line = draw(table, ax=figure.add_subplot()).lines[0]
        with rc_context({"path.simplify": False}):
            FigureCanvasAgg(figure).draw()
        return np.asarray(figure.canvas.buffer_rgba())[..., 0].astype(int), len(line.get_xdata())

    table = fastroc.sweep(*standard(100_000))
    thinned, few = picture()
    monkeypatch.setattr("fastroc.plot._thinning.LEVELS", 10**6)
    whole, many = picture()
    assert few < many / 4
    for first, second in ((thinned, whole), (whole, thinned)):
        near = np.min(
            [np.roll(second, (i, j), (0, 1)) for i in (-1, 0, 1) for j in (-1, 0, 1)], axis=0
        )
        assert (near[first < 100] < 200).all()


def test_what_cannot_be_drawn_is_explained(ax):
    with pytest.raises(InputError, match="no such curve"):
        plot.precision_recall(Points([0.1], [0.5]), ax=ax)
    with pytest.raises(InputError, match="Pass what confusion returns"):
        plot.confusion(TABLE, ax=ax)
