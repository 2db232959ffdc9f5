"""One module to an image format. Each has `read(file, stack)`, which returns a `Content`.

`read` checks the header, and that the file is as long as the header promises. What it opens stays
open on the `ExitStack`, and pixels are read when they are asked for.
"""
