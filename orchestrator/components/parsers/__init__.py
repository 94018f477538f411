"""Choose, download and run a dependency parser. The parsers themselves are in `graphs.parsers`."""
