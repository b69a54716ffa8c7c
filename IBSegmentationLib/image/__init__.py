"""What counts in an image and what it is like: mask, padding, bins, noise and non-uniformity."""
