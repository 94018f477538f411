"""Users' corpora and prediction files as examples, and the downloads of public data."""
