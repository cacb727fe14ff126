"""A rendered street, and the training of the two small models that look at it."""
