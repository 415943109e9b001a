"""Says of each event what happened, when, where and to whom, and gives each topic a title."""
