"""A large network that labels unlabeled faces for the cascade to learn from. It is never shipped."""
