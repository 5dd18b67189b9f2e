"""Other people's datasets: one module for each, which its entry in the catalog names as `maker`.

A maker takes the user's own copy of the source or, given None, downloads it.
"""
