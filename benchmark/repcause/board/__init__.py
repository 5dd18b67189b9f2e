"""From stored results to scores, pages and figures."""
