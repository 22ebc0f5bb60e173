"""Driver monitoring. This is a demonstration, not a safety device."""
