"""Everything around the notebooks: their data, the papers' numbers, and running them."""
