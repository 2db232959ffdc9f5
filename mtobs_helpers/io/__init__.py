"""Users' files: tables become `Cells`, and image files of any format become `Image`s."""
