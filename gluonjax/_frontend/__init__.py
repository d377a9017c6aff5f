"""What the array front ends share: functions made from the table, methods and indexing."""
