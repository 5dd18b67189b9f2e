"""Trains the pretrained Janus, and makes the world of tasks on which it learns."""
