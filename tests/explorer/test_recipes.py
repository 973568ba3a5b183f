"""The Python and the command that the page offers both run, and make what it shows."""

import json
import runpy
import shlex
from dataclasses import replace

import numpy as np
import pytest

from hebbflow.explorer import pictures, recipes
from hebbflow.explorer.outline import settle
from hebbflow.explorer.scene import Data, Scene

AWKWARD = '''"""It's a 'rule' with $(signs) and a \\\\ in its title."""
learns = "principal components"
y = w.T @ x
dw = y * (x - gain * y * w)
'''


def uploaded(folder):
    """It has the name of embedded data, an incomplete row and a column that is left out."""
    rows = np.random.default_rng(0).normal(size=(20, 3)) * [2, 1, 1] + 1
    (folder / "iris").write_text("p,q,r\n,1,1\n" + "\n".join(",".join(map(str, row)) for row in rows))
    data = Data("iris", folder, columns="p,q", center=False, drop_missing=True)
    return Scene(AWKWARD, data=data, form="sdt", eta=0.01, axes=("gain",), measure="norms")


def clicked(folder):
    scene = Scene("wsa", form="ddt", eta=0.05, plane="v1,v3", limits=((-2.0, 2.0), (-1.5, 1.5)))
    call = recipes.portrait(settle(scene := scene.moved({"D[1,1]": 2.5, "lambda3": 0.5}))).call
    return scene.clicked((-0.4, 1e-05), pictures.start_at(call, (-0.4, 1e-05)))


@pytest.mark.parametrize("view", recipes.VIEWS)
@pytest.mark.parametrize("scene", [uploaded, clicked])
def test_the_python_and_the_command_make_the_view(scene, view, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(recipes, "CELLS", 8)
    recipe, saved = recipes.VIEWS[view](settle(scene(tmp_path))), tmp_path / f"{view}.png"
    figure = pictures.figure_file(recipe, "png")
    numbers = json.loads(json.dumps(pictures.result_of(recipe.call).to_dict()))

    (tmp_path / "view.py").write_text(recipe.python())
    assert json.loads(json.dumps(runpy.run_path("view.py")["result"].to_dict())) == numbers
    assert saved.read_bytes() == figure

    saved.unlink()
    program, *words = shlex.split(recipe.command())
    printed = cli(*words, "--json").json
    assert program == "hebbflow"
    assert {key: printed[key] for key in numbers} == numbers
    assert saved.read_bytes() == figure


def test_moving_the_point_on_the_map_does_not_compute_it_again():
    scene = settle(replace(Scene(), axes=("alpha3", "lambda1"))).scene

    def result(**values):
        return pictures.result_of(recipes.stability(settle(scene.moved(values))).call)

    first = result()
    assert result(alpha3=-0.02, lambda1=4.0) is first
    assert result(alpha1=2.0) is not first
