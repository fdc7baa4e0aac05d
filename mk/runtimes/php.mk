# The tests of the versions of PHP.

.PHONY: test-php
test-php: need-root test-programs
