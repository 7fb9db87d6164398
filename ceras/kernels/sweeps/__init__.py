"""Products whose first operand is a function of other products, and is never stored."""
