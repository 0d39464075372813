"""Programs as source text: taking them out of replies, checking them, and loading them."""
