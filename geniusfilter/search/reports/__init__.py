"""Reports for the admin on what visitors searched for. No other visitor ever sees a query."""
