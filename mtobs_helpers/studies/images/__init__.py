"""The images that a table names, streamed through the channels."""
