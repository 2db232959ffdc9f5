"""Data whose true AUCs are known, the closed forms that give them, and simulated CT scans."""
