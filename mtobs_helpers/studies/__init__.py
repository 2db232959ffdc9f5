"""The one pipeline, from a user's study to its report.

    table or ensembles -> Study -> task.measure -> Results -> analyses -> Sections

`pipeline.evaluate` runs it. The folder `report` turns the sections into text, JSON, HTML and CSV.
"""
