"""Find the files behind a path, glob or URI, interpret their names, and open them."""
