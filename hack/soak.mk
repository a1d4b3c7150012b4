SEED ?= 0

.PHONY: soak replay

soak: install ## Play 10,000 random histories with faults on all cores (HISTORIES=N, SEED=first)
	$(BIN)/python -m tests.simulation.soak --first $(SEED) --count $(or $(HISTORIES),10000)

replay: install ## Print one history, write by write (SEED=N), or a digest of the writes of each of many (HISTORIES=N)
	@$(BIN)/python -m tests.simulation.replay --first $(SEED) --count $(or $(HISTORIES),1)
