"""From scores to ROC curves, AUCs and their intervals."""
