"""What the columns of a user's table mean."""
