"""Results, their files, and the folder that holds them."""
