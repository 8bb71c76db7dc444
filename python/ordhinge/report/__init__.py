"""`report.html`: a network or a comparison as one page that works offline."""
