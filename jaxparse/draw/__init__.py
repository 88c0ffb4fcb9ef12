"""What people see in a terminal. Nothing here needs JAX."""
