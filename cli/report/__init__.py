"""`onrecord report`: what each guard did, or would have done, over many conversations."""
