"""The observer who is not told where the lesion is, and tries one template at every place."""
