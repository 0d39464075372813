"""Online bin packing. The problems are `paper` and `histogram`; `hooks` holds what they share."""
