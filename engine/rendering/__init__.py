"""The overlay: its layers, its drawing primitives and their rasterization."""
