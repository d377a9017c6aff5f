"""What turns docs/ into a site."""
