"""Ray, as a thin layer over the stages. Nothing outside this package imports it."""
