"""The `onrecord` command and its reports."""
