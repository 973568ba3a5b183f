"""Users' data, from a file, an array or a DataFrame, as a matrix of finite numbers."""

from hebbflow.dynamics.tables.dataset import Dataset, NoSuchColumn, positions
from hebbflow.dynamics.tables.embedded import EMBEDDED
from hebbflow.dynamics.tables.reading import Source, applicable, read_table

__all__ = ["EMBEDDED", "Dataset", "NoSuchColumn", "Source", "applicable", "positions", "read_table"]
