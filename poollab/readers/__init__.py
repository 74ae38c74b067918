"""Files to records. A reader says what a file holds, and refuses where it would have to guess."""
