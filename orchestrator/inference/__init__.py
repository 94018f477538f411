"""A trained model at work, with no Ray and no store."""
