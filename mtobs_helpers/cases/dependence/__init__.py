"""Tests for images that are not independent: repeats, near neighbours and runs."""
