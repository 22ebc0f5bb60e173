"""Controllers that connect user actions to the session."""
