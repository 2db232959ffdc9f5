"""Model observers, one to a file, and their held-out scores.

Read `interface`, `templates` and `linear` first. `heldout` scores every case with an observer that
was trained without it: by refitting any classifier (`folds`, `classifiers`), or by the linear
discriminant's fast path (`linear_scorers`, `training_sets`, `downdate`, `low_rank`, `woodbury`).
"""
