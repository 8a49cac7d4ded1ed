"""Messages and corrections through three brokers, under random faults. See `__main__`."""
