"""The built-in methods and controls. They use only the public names of `repcause`."""
