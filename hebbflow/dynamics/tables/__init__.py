"""Users' data, from a file, an array or a DataFrame, as a matrix of finite numbers."""

from hebbflow.dynamics.tables.dataset import Dataset
from hebbflow.dynamics.tables.embedded import EMBEDDED
from hebbflow.dynamics.tables.reading import Source, read_table

__all__ = ["EMBEDDED", "Dataset", "Source", "read_table"]
