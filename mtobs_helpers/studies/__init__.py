"""A study of the user's own, from its table to its report."""
