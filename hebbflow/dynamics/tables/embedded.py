"""The data sets that come with scikit-learn, read from its files: importing it would take a second."""

from __future__ import annotations

import importlib.util
from pathlib import Path

import numpy as np

from hebbflow.dynamics.tables.dataset import Column, Sheet
from hebbflow.errors import HebbflowError

# name: the file, its lines before the data, and its columns but for the last, which is the class.
EMBEDDED = {
    "iris": ("iris.csv", 1, "sepal_length sepal_width petal_length petal_width"),
    "wine": (
        "wine_data.csv",
        1,
        "alcohol malic_acid ash alcalinity_of_ash magnesium total_phenols flavanoids nonflavanoid_phenols "
        "proanthocyanins color_intensity hue od280_od315 proline",
    ),
    "digits": ("digits.csv.gz", 0, " ".join(f"pixel_{i}_{j}" for i in range(8) for j in range(8))),
}


def embedded_sheet(name: str) -> Sheet:
    file, skip, names = EMBEDDED[name]
    package = importlib.util.find_spec("sklearn")
    if package is None or package.origin is None:
        raise HebbflowError(f"{name} comes with scikit-learn, which is not installed")
    values = np.loadtxt(
        Path(package.origin).parent / "datasets" / "data" / file, delimiter=",", skiprows=skip
    )
    return Sheet(name, [Column(*pair) for pair in zip(names.split(), values.T[:-1], strict=True)])
