"""`memthru wrap`: run a program through memthru, with a memory for each project."""
