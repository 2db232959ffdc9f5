"""A text table, workbook or DataFrame as columns, each cell remembering its row."""

from .columns import Cells
from .header import column_key
from .reading import read_cells
from .spellings import label_key

__all__ = ["Cells", "column_key", "label_key", "read_cells"]
