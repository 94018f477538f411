"""An experiment's folder of results, as users and later commands read it."""
