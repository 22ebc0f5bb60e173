"""Still images, animations, image sequences and photo collections."""
