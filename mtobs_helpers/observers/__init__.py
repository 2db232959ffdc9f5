"""Channels, templates, held-out scores, strategies, diagnostics and theory."""
