"""One log, analysed: a report per request, totals, comparisons and search."""
