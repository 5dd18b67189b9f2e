"""The paper's studies: each varies one thing, and writes a table and a figure."""
