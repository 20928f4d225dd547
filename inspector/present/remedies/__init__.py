"""Words advice: in a sentence under a miss, or as a page."""
