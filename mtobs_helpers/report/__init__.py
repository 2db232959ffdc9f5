"""Text, JSON, HTML and CSV, all from the same sections."""
