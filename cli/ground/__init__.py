"""`onrecord ground`: the numbers in saved answers."""
