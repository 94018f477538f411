"""The parts that the models share."""
