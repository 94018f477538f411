"""The dependency parsers: finding, downloading and running them."""
