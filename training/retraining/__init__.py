"""What a later version learns from, and the gate that it must pass."""
