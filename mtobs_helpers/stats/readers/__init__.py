"""Studies in which both the readers and the cases are samples."""
