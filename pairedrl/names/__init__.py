"""English names: how one is written, which are forms of one another, and which have the same bearer."""
