"""Run the notebooks, and make the book, reports and handouts from them."""
