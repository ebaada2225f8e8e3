"""Join access logs and visits to pages and topics: log imports, dwell statistics and intent analysis."""
