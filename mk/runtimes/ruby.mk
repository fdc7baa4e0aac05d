# The tests of the versions of Ruby.

.PHONY: test-ruby
test-ruby: need-root test-programs
