"""Turns a PyTorch source into wheels, and into the versions that go with them."""
