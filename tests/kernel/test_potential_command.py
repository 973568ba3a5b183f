import numpy as np
import pytest

import hebbflow as hf

ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
RING = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


@pytest.fixture
def ring(tmp_path):
    np.savetxt(tmp_path / "ring.csv", RING, delimiter=",", header="$a_{,b", comments="")
    return ["potential", "--data", tmp_path / "ring.csv", "--sigma", "0.4", "-q", "10"]


def test_scores(cli, ring, tmp_path):
    np.save(tmp_path / "at.npy", [[0, 0], [1, 0]])
    answer = cli(
        *ring, "--at", tmp_path / "at.npy", "--delimiter", ",", "--out", tmp_path / "e.csv", "--json"
    ).json
    model = hf.potential(RING, 0.4, 10)
    assert answer["potential"] == pytest.approx(model([[0, 0], [1, 0]]))
    assert answer["explained"] == pytest.approx(model.explained)
    assert np.loadtxt(tmp_path / "e.csv", delimiter=",", skiprows=1)[:, 2].tolist() == answer["potential"]
    assert cli(*ring, "--reduced", "20", "--json").json["reduced"]["size"] == 20


def test_recall_and_its_figure(cli, ring, tmp_path):
    answer = cli(*ring, "--recall", "0.6,?", "--plot", tmp_path / "recall.png", "--json").json
    scan = np.linspace([0.6, 0], [0.6, 2], 20_001)
    lowest = scan[hf.potential(RING, 0.4, 10)(scan).argmin(), 1]
    assert sorted(y for _, y in answer["recalled"]) == pytest.approx([-lowest, lowest], abs=1e-4)
    assert (tmp_path / "recall.png").stat().st_size


def test_a_plane_of_more_columns():
    ax = hf.plot(hf.potential("iris", q=3), plane="petal_length,0", paths=2)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("petal_length", "sepal_length")


@pytest.mark.parametrize(
    "options",
    [["--plane", "0,1"], ["--recall", "1,?", "--at", "iris"], ["--at", "iris"], ["--variable", "X"]],
)
def test_refusals(cli, ring, options):
    finished = cli(*ring, *options)
    assert (finished.code, finished.out) == (2, "")
