"""Labels with a known causal graph, and which images match them."""
