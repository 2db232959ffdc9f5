"""Studies in which the lesion has to be found: searches of images, and tables of marks."""
