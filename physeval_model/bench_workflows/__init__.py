"""`physeval bench-workflows`: how whole commands scale with workers and with their input."""
