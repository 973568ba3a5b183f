"""The claims of the four sources, each computed, and the report on them."""
