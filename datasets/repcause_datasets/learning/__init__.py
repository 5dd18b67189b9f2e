"""Encoders, and the representations that they learn."""
