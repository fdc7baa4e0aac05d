# The tests on real servers (docs/testing.md).

SERVERS := $(BUILD)/tests/servers

.PHONY: servers test-servers

# Links into the cache. The first use downloads them.
servers:
	@mkdir -p $(TEST_BIN)
	root=$$($(PYTHON) -B -m tests.unpack_servers) && ln -sfn "$$root" $(SERVERS)
	ln -sf ../servers/usr/bin/memcached $(TEST_BIN)

test-servers: need-root all workloads servers
	$(LIKE_SYSTEM_TESTS) tests/servers $(ARGS)
