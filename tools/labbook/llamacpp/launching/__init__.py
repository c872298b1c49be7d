"""Plan a run, launch its sides in turn, and keep every launch in a folder."""
