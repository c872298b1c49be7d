"""From git refs and patches to built programs, and the refusal of sources that would mislead."""
