"""The fake drivers of `drivers:=sim`. Each behaves as one kind of real driver does."""
