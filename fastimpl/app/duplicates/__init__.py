"""Groups of copies among pictures, and which of them can be spared."""
