"""From scores to conclusions: strategies, intervals, comparisons, checks and plans."""
