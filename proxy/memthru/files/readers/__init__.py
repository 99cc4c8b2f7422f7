"""One module for each format. A reader turns records into notes, and touches no store."""
