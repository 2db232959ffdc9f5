"""The most that is read. All are well above real use; beyond them something has gone wrong."""

TABLE_BYTES = 2_000_000_000
#: Rows of a table, and images in a study.
ROWS = 2_000_000
CHANNELS = 256
#: Pixels along one side of an image.
SIDE = 8_192
#: Values in a file that has to be read in one piece, and in one set of channels.
VALUES = 500_000_000
#: Bytes that one compressed image file may unpack to. They go to a temporary file.
UNPACKED_BYTES = 50_000_000_000
#: Bytes of a header that is written as text.
HEADER_BYTES = 10_000_000
#: Bytes that a deflated DICOM file may unpack to before its pixels.
DEFLATED_HEADER_BYTES = 50_000_000
