"""From users' tables and image files to ensembles."""
