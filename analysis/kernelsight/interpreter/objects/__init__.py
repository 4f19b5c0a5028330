"""Python's objects as values: functions, classes, instances and containers."""
