# The tests of the versions of Node.js.

.PHONY: test-v8
test-v8: need-root test-programs
