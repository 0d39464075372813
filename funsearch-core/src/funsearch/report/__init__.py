"""The page that shows runs, as one file and as a dashboard."""
