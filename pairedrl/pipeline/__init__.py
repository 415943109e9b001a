"""Plans a job and orders its stages."""
