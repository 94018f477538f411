"""What differs between pretrained models, with one file for each family."""
