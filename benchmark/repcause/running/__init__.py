"""Turning methods and tracks into jobs, and jobs into results."""
