"""A module here is a row of the table: it has `measure(stage) -> Iterator[Row]`."""
