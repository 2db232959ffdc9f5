"""Data whose true AUCs are known, and the closed forms that give them."""
