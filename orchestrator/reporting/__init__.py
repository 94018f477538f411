"""The report: one offline page, with its tables and figures as files."""
