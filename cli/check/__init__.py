"""`onrecord check`: what settings say, and what in them or in a prompt would not work as meant."""
