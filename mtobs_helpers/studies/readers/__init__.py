"""Tables of several readers' ratings, of forced choices, and of three classes."""
