"""Write a study's results from the cache to its folder of results."""
