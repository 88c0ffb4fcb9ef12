"""Flax Linen modules. Matrix products may run in bfloat16; all else is float32."""
