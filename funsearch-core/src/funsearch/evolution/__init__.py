"""The search: islands, prompts, budgets, and the one loop that drives them."""
