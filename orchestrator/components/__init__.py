"""The built-in and the users' graph builders, models and metrics."""
