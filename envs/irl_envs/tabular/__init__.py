"""Worlds with a transition table: the model, its simulator, and Gymnasium's tables."""
