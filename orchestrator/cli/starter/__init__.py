"""The experiment file that `bassline init` writes."""
