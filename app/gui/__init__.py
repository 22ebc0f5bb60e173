"""The Qt application. It displays the results of the engine's pipeline, and contains no tracking logic."""
