"""One log, analysed: a report per request, totals, losses, comparisons and search."""
