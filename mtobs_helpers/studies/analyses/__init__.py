"""The analyses of a study."""
