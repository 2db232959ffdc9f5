"""Images, the regions cut from them, and the channels that reduce them to features."""
